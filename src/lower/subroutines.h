#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "lower/cells.h"
#include "lower/library.h"

namespace anywarp::lower {

class Kernel;

// The calls that are not inlined: to a recursive function, to a large one that is called often, and through a
// pointer. The IR has no calls, so such a call is a jump to a subroutine, which ends by choosing among the
// places that call it. A pointer goes to a subroutine that chooses among the functions of its prototype.
//
// A call in the kernel's own code gets its own copy of all the subroutines that it leads to. The copy has one
// way in and one way out, so threads meet again after it. Only large ones are shared among such calls.
class Subroutines {
 public:
  Subroutines(Kernel& kernel, const Definition& entry);

  // Whether calls to the function must come here. Every cycle of direct calls has one for which it holds.
  bool is_subroutine(const Definition& definition);

  // These give the results. Afterwards the writer stands in a new node.
  Bundle call(const Definition& definition, const Bundle& arguments);
  Bundle call_through(ir::Value pointer, const ptx::Function& prototype, const Bundle& arguments);

  // Writes the subroutines, once the kernel's own code has ended. Gives a bound on their frames' total size
  // that holds while none has called itself.
  uint64_t lower_all();
  // In the finished graph, makes each recursive call keep its caller's variables on the stack. Gives the most
  // that one call writes above the top before it checks for room.
  uint32_t save_variables(ir::Graph& graph) const;

 private:
  using Sizes = std::vector<uint64_t>;

  // What is called: a function, or without one whichever of that shape a pointer names.
  struct Target {
    Definition definition;
    Sizes results;
    Sizes parameters;

    auto operator<=>(const Target&) const = default;
  };

  struct Subroutine {
    uint32_t entry;  // Left empty until all callers are known, as is `exit`.
    uint32_t body;
    uint32_t exit;
    Slot base;
    uint32_t frame_bytes = 0;
    std::vector<size_t> callers;  // In `sites_`, as are `calls`.
    std::vector<size_t> calls;
  };

  struct Site {
    Target target;
    uint32_t departure;  // Left empty until the callee is known.
    uint32_t arrival;
    Subroutine* callee = nullptr;
    bool may_reenter_caller = false;
  };

  struct Visit {
    bool is_open = true;
    bool is_subroutine = false;
    uint64_t size = 0;  // With what is inlined in it.
  };

  using Copy = std::map<Target, Subroutine*>;

  static Target target_of(const ptx::Function& prototype, Definition definition = {});
  void explore(const Definition& definition, size_t depth);

  template <typename Action>
  void for_each_word(const Sizes& sizes, const Action& action);
  void send(const Sizes& sizes, const Bundle& bundle);
  Bundle receive(const Sizes& sizes);
  void add_site(const Target& target);
  Bundle call(const Target& target, const Bundle& arguments);

  void connect(size_t site, Copy& copy);
  void lower_body(Subroutine& subroutine, const Target& target);
  void choose_function(const Target& prototype, uint32_t exit);
  bool find_reentries();
  void write_entry_and_exit(const Subroutine& subroutine);

  Kernel& kernel_;
  GraphWriter& writer_;
  Definition entry_;
  std::unordered_map<const ptx::Function*, Visit> visits_;
  std::deque<Subroutine> subroutines_;
  std::deque<Site> sites_;
  Subroutine* current_ = nullptr;

  // What a call or a return carries. Nothing else runs between writing and reading these.
  Slot pointer_;
  Slot caller_;
  std::map<std::pair<unsigned, unsigned>, Slot> words_;  // By width and number.
};

}  // namespace anywarp::lower
