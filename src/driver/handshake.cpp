#include "driver/handshake.h"

#include <bit>
#include <string>

#include "driver/attributes.h"
#include "support/os/process.h"

namespace anywarp::driver {
namespace {

constexpr size_t block_size = 16;

// The permutation that RFC 1319 derives from the digits of pi.
constexpr std::array<uint8_t, 256> substitution = {
    41,  46,  67,  201, 162, 216, 124, 1,   61,  54,  84,  161, 236, 240, 6,   19,  98,  167, 5,   243,
    192, 199, 115, 140, 152, 147, 43,  217, 188, 76,  130, 202, 30,  155, 87,  60,  253, 212, 224, 22,
    103, 66,  111, 24,  138, 23,  229, 18,  190, 78,  196, 214, 218, 158, 222, 73,  160, 251, 245, 142,
    187, 47,  238, 122, 169, 104, 121, 145, 21,  178, 7,   63,  148, 194, 16,  137, 11,  34,  95,  33,
    128, 127, 93,  154, 90,  144, 50,  39,  53,  62,  204, 231, 191, 247, 151, 3,   255, 25,  48,  179,
    72,  165, 181, 209, 215, 94,  146, 42,  172, 86,  170, 198, 79,  184, 56,  210, 150, 164, 125, 182,
    118, 252, 107, 226, 156, 116, 4,   241, 69,  157, 112, 89,  100, 113, 135, 32,  134, 91,  207, 101,
    230, 45,  168, 2,   27,  96,  37,  173, 174, 176, 185, 246, 28,  70,  97,  105, 52,  64,  126, 15,
    85,  71,  163, 35,  221, 81,  175, 58,  195, 92,  249, 206, 186, 197, 234, 38,  44,  83,  13,  110,
    133, 40,  132, 9,   211, 223, 205, 244, 65,  129, 77,  82,  106, 220, 55,  200, 108, 193, 171, 250,
    36,  225, 123, 8,   12,  189, 177, 74,  120, 136, 149, 139, 227, 99,  232, 109, 233, 203, 213, 254,
    59,  0,   29,  57,  242, 239, 183, 14,  102, 88,  208, 228, 166, 119, 114, 248, 235, 117, 75,  10,
    49,  68,  80,  180, 143, 237, 31,  26,  219, 153, 141, 51,  159, 17,  131, 20};

constexpr Digest handshake_key = {0x14, 0x6a, 0xdd, 0xae, 0x53, 0xa9, 0xa7, 0x52,
                                  0xaa, 0x08, 0x41, 0x36, 0x0b, 0xf5, 0x5a, 0x9f};

template <typename... Values>
void append_bytes(std::string& message, const Values&... values) {
  (message.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

}  // namespace

Digest md2(std::string_view message) {
  const size_t padding = block_size - message.size() % block_size;
  std::string padded = std::string(message).append(padding, static_cast<char>(padding));

  Digest checksum{};
  uint8_t previous = 0;
  for (size_t index = 0; index < padded.size(); ++index) {
    previous = checksum[index % block_size] ^= substitution[static_cast<uint8_t>(padded[index]) ^ previous];
  }
  append_bytes(padded, checksum);

  std::array<Digest, 3> state{};
  for (size_t start = 0; start < padded.size(); start += block_size) {
    for (size_t index = 0; index < block_size; ++index) {
      state[1][index] = padded[start + index];
      state[2][index] = state[0][index] ^ state[1][index];
    }
    uint8_t carry = 0;
    for (uint8_t round = 0; round < 18; ++round) {
      for (Digest& part : state) {
        for (uint8_t& byte : part) carry = byte ^= substitution[carry];
      }
      carry += round;
    }
  }
  return state[0];
}

Digest hmac_md2(const Digest& key, std::string_view message) {
  const auto masked_key = [&](uint8_t mask) {
    std::string text;
    for (const uint8_t byte : key) text.push_back(static_cast<char>(byte ^ mask));
    return text;
  };
  std::string outer = masked_key(0x5c);
  append_bytes(outer, md2(masked_key(0x36).append(message)));
  return md2(outer);
}

Digest answer(const Challenge& challenge) {
  // The first two of the three questions have fixed answers.
  if (const uint32_t question = challenge.version % 10; question < 2) {
    const uint64_t first = question == 0 ? 0x3341181C03CB675C : 0x1841181C03CB675C;
    return std::bit_cast<Digest>(std::array<uint64_t, 2>{first, 0x8ED383AA1F4CD1E8});
  }
  std::string message;
  append_bytes(message, driver_version, challenge.version, os::process_id(),
               static_cast<uint32_t>(os::thread_handle()));
  for (const void* pointer :
       {challenge.runtime_table, challenge.handshake_table, challenge.handshake_function}) {
    append_bytes(message, reinterpret_cast<uint64_t>(pointer));
  }
  append_bytes(message, challenge.seconds);
  for (const Device* device : devices()) {
    append_bytes(message, device->uuid(), device_attribute(*device, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                 device_attribute(*device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                 device_attribute(*device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
  }
  return hmac_md2(handshake_key, message);
}

}  // namespace anywarp::driver
