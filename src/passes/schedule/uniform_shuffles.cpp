#include "passes/schedule/uniform_shuffles.h"

#include "ir/builder.h"
#include "passes/simplify.h"
#include "passes/uniformity.h"

namespace anywarp::passes {

void drop_uniform_shuffles(ir::Function& function) {
  const Uniformity uniformity(function, gang_threads);
  const bool has_dropped =
      ir::rewrite(function, [&](ir::Builder&, const ir::Instruction& each) -> std::optional<ir::Values> {
        if (each.op != ir::Op::Shuffle || !uniformity.is_uniform(each.operands[0])) return {};

        return ir::Values{each.operands[0]};
      });
  if (has_dropped) simplify(function);
}

}  // namespace anywarp::passes
