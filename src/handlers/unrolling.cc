#include "handlers/unrolling.h"

#include "handlers/node_context.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

// Halves the candidates, so that the branches nest only a few deep.
Value* ChooseAmong(Builder& b, Value* axis, int64_t begin, int64_t end, const AlongAxis& build) {
  if (end - begin == 1) return build(b, begin);
  const int64_t middle = (begin + end) / 2;
  const auto among = [&](int64_t from, int64_t to) -> Branch {
    return [&, from, to](Builder& in) { return Values{ChooseAmong(in, axis, from, to, build)}; };
  };
  return BuildIf(b, b.Less(axis, middle), among(begin, middle), among(middle, end))[0];
}

}  // namespace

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

Value* WithKnownAxis(Builder& b, const Value* x, Value* axis, const AlongAxis& build) {
  axis = b.Reshape(b.Int64(axis), Ints{});
  if (const std::optional<Ints> known = ConstantInts(axis)) {
    return build(b, ResolveAxis(known->at(0), x));
  }
  if (x->rank() == 0) FailInvalid("a scalar has no axis");
  return ChooseAmong(b, b.Op("Mod", {axis, b.Scalar(DType::kInt64, x->rank())}), 0, x->rank(),
                     build);
}

}  // namespace tf2onnx
