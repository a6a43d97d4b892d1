#include "onnx_ops/formulas/unrolling.h"

#include "ir/match.h"

namespace tf2onnx {

Values RepeatSteps(Builder& b, Value* count, Values carried, const LoopBody& body,
                   int64_t most_unrolled) {
  const std::optional<double> known = ConstantScalar(count);
  if (!known || *known > static_cast<double>(most_unrolled)) {
    return BuildLoop(b, {.trip_count = count, .carried = carried}, body);
  }
  std::vector<Values> stacks;
  for (int64_t i = 0; i < static_cast<int64_t>(*known); ++i) {
    const LoopStep step = body(b, b.Scalar(DType::kInt64, i), carried);
    carried = step.carried;
    stacks.resize(step.stacked.size());
    for (size_t j = 0; j < stacks.size(); ++j) {
      stacks[j].push_back(b.Unsqueeze(step.stacked[j], {0}));
    }
  }
  for (const Values& stack : stacks) carried.push_back(b.Concat(stack));
  return carried;
}

}  // namespace tf2onnx
