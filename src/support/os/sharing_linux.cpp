#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <thread>

#include "support/error.h"
#include "support/log.h"
#include "support/os/sharing.h"

namespace anywarp::os {
namespace {

constexpr int socket_type = SOCK_SEQPACKET | SOCK_CLOEXEC;
constexpr size_t longest_note = 256;

template <typename Result>
Result checked(Result result, std::string_view action) {
  if (result >= 0) return result;
  const bool is_exhausted = errno == ENOMEM || errno == ENOSPC || errno == EMFILE || errno == ENFILE;
  fail(is_exhausted ? ErrorKind::OutOfMemory : ErrorKind::System, "cannot {}: {}.{}", action,
       std::strerror(errno), errno == EMFILE ? " Raise `ulimit -n`." : "");
}

// A message of a note and one descriptor. It points into itself.
struct Message {
  explicit Message(std::string& note) : text{note.data(), note.size()} {}
  Message(const Message&) = delete;

  iovec text;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{
      .msg_iov = &text, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

void send_parcel(const Descriptor& socket, const Parcel& parcel) {
  ANYWARP_ASSERT(!parcel.note.empty() && parcel.note.size() <= longest_note);
  std::string note = parcel.note;
  Message message(note);
  cmsghdr* const rights = CMSG_FIRSTHDR(&message.header);
  *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int file = parcel.file.number();
  std::memcpy(CMSG_DATA(rights), &file, sizeof file);
  checked(TEMP_FAILURE_RETRY(sendmsg(socket.number(), &message.header, MSG_NOSIGNAL)), "share memory");
}

std::optional<Parcel> receive_parcel(int socket, int flags) {
  std::string note(longest_note, '\0');
  Message message(note);
  const ssize_t bytes = TEMP_FAILURE_RETRY(recvmsg(socket, &message.header, flags | MSG_CMSG_CLOEXEC));
  const cmsghdr* const rights = bytes > 0 ? CMSG_FIRSTHDR(&message.header) : nullptr;
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return std::nullopt;
  int file = -1;
  std::memcpy(&file, CMSG_DATA(rights), sizeof file);
  return Parcel{Descriptor(file), note.substr(0, bytes)};
}

// An abstract name, which leaves nothing behind when the process ends.
sockaddr_un address_of(uint64_t process) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(&address.sun_path[1], "anywarp-{:016x}", process);
  return address;
}

bool is_same_user(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

uint64_t random_number() {
  std::random_device source;
  return std::uniform_int_distribution<uint64_t>(1)(source);
}

// Hands out this process's offers, from the first one on.
class Counter {
 public:
  Counter() {
    const sockaddr_un address = address_of(process);
    checked(bind(socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "share memory");
    checked(listen(socket_.number(), SOMAXCONN), "share memory");
    std::thread([this] { serve(); }).detach();
  }

  const uint64_t process = random_number();
  std::mutex mutex;
  std::map<uint64_t, std::function<Parcel()>> offers;

 private:
  void serve() {
    while (true) {
      try {
        answer(Descriptor(checked(
            TEMP_FAILURE_RETRY(accept4(socket_.number(), nullptr, nullptr, SOCK_CLOEXEC)), "share memory")));
      } catch (const std::exception& error) {
        log(LogLevel::Error, "{}", error.what());
        std::this_thread::sleep_for(std::chrono::seconds(1));
      }
    }
  }

  void answer(const Descriptor& client) {
    const timeval patience{.tv_sec = 10};
    setsockopt(client.number(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    uint64_t wanted = 0;
    if (!is_same_user(client) || TEMP_FAILURE_RETRY(recv(client.number(), &wanted, sizeof wanted, 0)) <= 0)
      return;
    const std::scoped_lock guard(mutex);
    if (const auto found = offers.find(wanted); found != offers.end()) send_parcel(client, found->second());
  }

  Descriptor socket_{checked(socket(AF_UNIX, socket_type, 0), "share memory")};
};

Counter& counter() {
  static auto* const instance = new Counter;
  return *instance;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor Descriptor::duplicate() const {
  return Descriptor(checked(fcntl(number_, F_DUPFD_CLOEXEC, 0), "share memory"));
}

Descriptor create_memory_file(size_t bytes, const void* contents) {
  Descriptor file(checked(memfd_create("anywarp", MFD_CLOEXEC), "allocate shared memory"));
  checked(ftruncate(file.number(), static_cast<off_t>(bytes)), "allocate shared memory");
  for (size_t done = 0; contents != nullptr && done < bytes;) {
    done += checked(
        TEMP_FAILURE_RETRY(write(file.number(), static_cast<const char*>(contents) + done, bytes - done)),
        "allocate shared memory");
  }
  return file;
}

void map_file(const Descriptor& file, uint64_t offset, void* address, size_t bytes) {
  const void* const mapping = mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                                   file.number(), static_cast<off_t>(offset));
  checked(mapping == MAP_FAILED ? -1 : 0, "map shared memory");
}

// The parcel waits in a socket, where each receiver only looks at it.
Descriptor wrap(const Parcel& parcel) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, socket_type, 0, ends.data()), "share memory");
  Descriptor wrapped(ends[0]);
  send_parcel(Descriptor(ends[1]), parcel);
  return wrapped;
}

Parcel unwrap(int wrapped) {
  if (std::optional<Parcel> parcel = receive_parcel(wrapped, MSG_PEEK | MSG_DONTWAIT))
    return std::move(*parcel);
  fail(ErrorKind::InvalidValue, "descriptor {} is not one that anywarp exported. Pass one that is.", wrapped);
}

Offer::Offer(std::function<Parcel()> pack) : ticket_{counter().process, random_number()} {
  const std::scoped_lock guard(counter().mutex);
  counter().offers.emplace(ticket_.offer, std::move(pack));
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has made the counter.
Offer::~Offer() {
  const std::scoped_lock guard(counter().mutex);
  counter().offers.erase(ticket_.offer);
}

Parcel collect(Ticket ticket) {
  const Descriptor server(checked(socket(AF_UNIX, socket_type, 0), "open shared memory"));
  const sockaddr_un address = address_of(ticket.process);
  const bool has_asked =
      TEMP_FAILURE_RETRY(
          connect(server.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address)) == 0 &&
      is_same_user(server) && send(server.number(), &ticket.offer, sizeof ticket.offer, MSG_NOSIGNAL) > 0;
  if (std::optional<Parcel> parcel = has_asked ? receive_parcel(server.number(), 0) : std::nullopt)
    return std::move(*parcel);
  fail(
      ErrorKind::NotFound,
      "no process of this user offers what the handle names. Keep it alive in the process that exported it.");
}

}  // namespace anywarp::os
