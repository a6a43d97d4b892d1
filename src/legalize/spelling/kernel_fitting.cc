#include <algorithm>

#include "ir/match.h"
#include "legalize/spelling/spelling.h"

namespace tf2onnx {
namespace {

const char* NameOf(Runtime target) { return target == Runtime::kLiteRt ? "TFLite" : "TensorFlow"; }

// The index of the first input that is data. Those before it are a shape or a condition.
int64_t FirstData(std::string_view op) {
  return IsOneOf(op, {"Conv2DBackpropInput", "SelectV2"}) ? 1 : 0;
}

// Wrapping around in the wider type, and then casting back, gives the narrow type's result.
Values Widened(const Spelling& s, std::string_view op, const TargetKernel& kernel) {
  const DType narrow = s.input(FirstData(op))->dtype();
  for (const DType wide : {DType::kInt32, DType::kInt64, DType::kFloat32}) {
    if (!kernel.Takes(wide) || IsFloat(wide) != IsFloat(narrow) || !HoldsExactly(wide, narrow) ||
        op == "Cast") {
      continue;
    }
    Values inputs = s.node.inputs();
    for (size_t i = FirstData(op); i < inputs.size(); ++i) {
      if (inputs[i]->dtype() == narrow) inputs[i] = s.b.Cast(inputs[i], wide);
    }
    std::vector<Type> types;
    for (const Value* output : s.node.outputs())
      types.push_back({output->dtype() == narrow ? wide : output->dtype(), output->type.shape});
    Values results = EmitMany(s.b, op, inputs, types, s.node.attributes);
    for (Value*& result : results)
      result = s.b.Cast(result, s.node.output(result->index())->dtype());
    return results;
  }
  FailUnsupported(NameOf(s.target), " has no ", op, " of ", NameOf(narrow));
}

Values BroadcastAhead(const Spelling& s, std::string_view op) {
  Values inputs = s.node.inputs();
  const auto is_whole = [&](const Value* x) {
    return SameDims(x->dims(), s.node.output()->dims());
  };
  if (std::ranges::all_of(inputs, is_whole)) return {};
  for (Value*& input : inputs) {
    for (Value* other : s.node.inputs()) input = s.b.Expand(input, s.b.ShapeOf(other));
    // A value of its own, so that its sizes are known to be the result's.
    if (!is_whole(input)) input = Emit(s.b, "Identity", {input}, {input->dtype(), s.type().shape});
  }
  return {s.As(op, inputs, s.node.attributes)};
}

}  // namespace

Values FitKernel(const Spelling& s) {
  const std::string_view op = *EmittedOp(s.node);
  const TargetKernel kernel = s.KernelOf(op);
  if (kernel.types == 0) FailUnsupported(NameOf(s.target), " has no op for it");
  if (!kernel.Takes(s.input(FirstData(op))->dtype())) return Widened(s, op, kernel);
  if (op == "Cast" && !kernel.Takes(s.type().dtype))
    FailUnsupported(NameOf(s.target), " has no ", NameOf(s.type().dtype));
  int64_t rank = 0;
  for (const Value* value : {s.input(FirstData(op)), s.node.output()}) {
    if (value->has_rank() || s.is_tflite()) rank = std::max(rank, value->rank());
  }
  if (rank <= kernel.highest_rank) return {};
  if (kernel.broadcasts) return BroadcastAhead(s, op);
  FailUnsupported(NameOf(s.target), "'s ", op, " takes at most ", kernel.highest_rank, " axes");
}

}  // namespace tf2onnx
