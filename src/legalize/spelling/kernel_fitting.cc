#include <algorithm>

#include "ir/match.h"
#include "legalize/spelling/rules.h"
#include "legalize/widening.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// The index of the first input that is data. Those before it are a shape or a condition.
int64_t FirstData(std::string_view op) {
  return IsOneOf(op, {"Conv2DBackpropInput", "SelectV2"}) ? 1 : 0;
}

// Runs the node in a wider type. Integers overflow as in their own type once they are cast back.
Values Widened(const Spelling& s, std::string_view op, const TargetKernel& kernel) {
  const DType narrow = s.input(FirstData(op))->dtype();
  for (const DType wide : {DType::kInt32, DType::kInt64, DType::kFloat32}) {
    if (!kernel.Takes(wide) || IsFloat(wide) != IsFloat(narrow) || !HoldsExactly(wide, narrow) ||
        IsOneOf(op, {"Bitcast", "Cast"})) {
      continue;
    }
    StandIns stand_ins;
    for (int64_t i = FirstData(op); i < std::ssize(s.node.inputs()); ++i) {
      if (s.input(i)->dtype() == narrow) stand_ins.inputs[i] = wide;
    }
    for (const Value* output : s.node.outputs()) {
      if (output->dtype() == narrow) stand_ins.outputs[output->index()] = wide;
    }
    // The extreme of no elements is a limit of the wide type, which the narrow one can't hold.
    const bool may_leave_range =
        IsOneOf(op, {"Max", "Min"}) && !IsFloat(narrow) && !StaticSizes(s.input(0)->type.shape);
    return RunWidened(s.b, s.node, stand_ins, [&](Value* x, DType dtype) {
      if (may_leave_range && dtype == narrow) {
        Value* limit = s.b.Cast(NeutralOf(s.b, absl::StrCat("Reduce", op), narrow), wide);
        x = s.b.Binary(op, x, limit);
      }
      return s.b.Cast(x, dtype);
    });
  }
  FailUnsupported(s.target.name, " has no ", op, " of ", NameOf(narrow));
}

// Expands the operands to the result's shape, as a kernel takes any rank if it need not broadcast.
Values BroadcastAhead(const Spelling& s, std::string_view op) {
  Values inputs = s.node.inputs();
  const auto is_whole = [&](const Value* x) {
    return SameDims(x->dims(), s.node.output()->dims());
  };
  if (std::ranges::all_of(inputs, is_whole)) return {};
  for (Value*& input : inputs) {
    for (Value* other : s.node.inputs()) input = s.b.Expand(input, s.b.ShapeOf(other));
    // The Identity records that the sizes are now the result's, which ends the expanding.
    if (!is_whole(input)) input = Emit(s.b, "Identity", {input}, {input->dtype(), s.type().shape});
  }
  return {s.As(op, inputs, s.node.attributes)};
}

}  // namespace

Values FitKernel(const Spelling& s) {
  const std::string_view op = *EmittedOp(s.node);
  const TargetKernel kernel = s.target.kernel(op);
  if (kernel.types == 0) FailUnsupported(s.target.name, " has no op for it");
  if (!kernel.Takes(s.input(FirstData(op))->dtype())) return Widened(s, op, kernel);
  if (op == "Cast" && !kernel.Takes(s.type().dtype))
    FailUnsupported(s.target.name, " has no ", NameOf(s.type().dtype));
  int64_t rank = 0;
  for (const Value* value : {s.input(FirstData(op)), s.node.output()}) {
    // A Reshape may give any rank.
    if (value->has_rank() || (s.target.needs_ranks && op != "Reshape"))
      rank = std::max(rank, value->rank());
  }
  if (rank <= kernel.highest_rank) return {};
  if (kernel.broadcasts) return BroadcastAhead(s, op);
  FailUnsupported(s.target.name, "'s ", op, " takes at most ", kernel.highest_rank, " axes");
}

}  // namespace tf2onnx
