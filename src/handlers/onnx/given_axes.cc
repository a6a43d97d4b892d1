#include "handlers/onnx/given_axes.h"

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {

Value* AlongGivenAxis(Builder& b, Value* axis, int64_t rank, const Ints& allowed,
                      const std::function<Value*(Builder&, int64_t axis)>& build) {
  if (allowed.empty()) FailInvalid("its input has no axis to run along");
  if (const std::optional<Ints> known = ConstantInts(axis)) {
    const int64_t from_front = NormalizeAxis(known->at(0), rank);
    if (!Contains(allowed, from_front)) FailInvalid("it can't run along axis ", known->at(0));
    return build(b, from_front);
  }
  if (allowed.size() == 1) return build(b, allowed[0]);
  const Branch first = [&](Builder& in) { return Values{build(in, allowed[0])}; };
  const Branch others = [&](Builder& in) {
    return Values{AlongGivenAxis(in, axis, rank, {allowed.begin() + 1, allowed.end()}, build)};
  };
  Value* is_first = b.Equal(Wrapped(b, axis, b.Scalar(DType::kInt64, rank)), allowed[0]);
  return BuildIf(b, is_first, first, others)[0];
}

}  // namespace tf2onnx
