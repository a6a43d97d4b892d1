#include "handlers/node_context.h"

#include "base/limits.h"
#include "ir/axes.h"

namespace tf2onnx {

void NodeContext::RequireOpset(int lowest, std::string_view what) const {
  if (opset() < lowest) Fail(ErrorKind::kWrongOpset, "needs ", what);
}

Value* NodeContext::input(int64_t index) const {
  if (index >= input_count()) FailInvalid("it lacks input ", index);
  return inputs_[index];
}

Value* NodeContext::input_of_rank(int64_t index, int64_t rank) {
  Value* value = input(index);
  if (rank > kMaxRank) FailInvalid("its input would have ", rank, " dimensions");
  if (value->has_rank() && value->rank() != rank) {
    FailInvalid("its input ", source_.input(index)->name, " must have rank ", rank, ", but is ",
                ToString(value->type));
  }
  return value->has_rank() ? value : builder_.Refine(value, Dims(rank));
}

Ints NodeContext::ConstantInts(int64_t index, std::string_view what) const {
  const Tensor* tensor = input(index)->constant();
  if (tensor == nullptr) Fail(ErrorKind::kNotStatic, "its ", what, " must be constant");
  if (tensor->size() > kLongestIndexList) FailInvalid("its ", what, " is far too long");
  return tensor->ToInts();
}

int64_t NodeContext::ConstantInt(int64_t index, std::string_view what) const {
  const Ints values = ConstantInts(index, what);
  if (values.size() != 1) FailInvalid("its ", what, " must be one number");
  return values[0];
}

int64_t ResolveAxis(int64_t axis, const Value* x, int64_t added_axes) {
  if (x->has_rank()) return NormalizeAxis(axis, x->rank() + added_axes);
  NormalizeAxis(axis, kMaxRank);
  return axis;
}

}  // namespace tf2onnx
