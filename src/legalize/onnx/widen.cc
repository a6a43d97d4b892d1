#include "legalize/onnx/widen.h"

#include <algorithm>
#include <utility>

#include "ir/match.h"
#include "legalize/onnx/kernels.h"
#include "legalize/widening.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/symbolic_elements.h"
#include "onnx_ops/tensor_math.h"

namespace tf2onnx {
namespace {

// Compares or moves elements but computes no new ones, so integers may pass through it as floats.
bool OnlySelects(const Node& node) {
  return IsPredicate(node.op) ||
         IsOneOf(node.op, {"ArgMax", "ArgMin", "Clip", "DepthToSpace", "Max", "MaxPool", "Min",
                           "Pad", "ReduceMax", "ReduceMin", "SpaceToDepth", "TopK"});
}

// Gives the right low bits whatever the sign of its operands is taken to be.
bool IgnoresSign(const Node& node) {
  return IsOneOf(node.op, {"Add", "CumSum", "Einsum", "MatMul", "Mul", "Neg", "ReduceProd",
                           "ReduceSum", "Sub", "Where"});
}

std::optional<DType> StandIn(const Node& node, const TypeGroup& group, DType dtype) {
  if (dtype == DType::kInt64 && OnlySelects(node) &&
      std::ranges::all_of(node.inputs(), HoldsOnlySizes)) {
    dtype = DType::kInt32;
  }
  for (const DType wide :
       {DType::kUInt8, DType::kInt32, DType::kInt64, DType::kFloat32, DType::kFloat64}) {
    const bool same_kind = IsFloat(wide) == IsFloat(dtype);
    if (group.Allows(wide) && HoldsExactly(wide, dtype) && (same_kind || OnlySelects(node))) {
      return wide;
    }
  }
  if (dtype == DType::kUInt64 && IgnoresSign(node) && group.Allows(DType::kInt64)) {
    return DType::kInt64;
  }
  // The ops that only select all take float64 from opset 8, and it may stand for large integers.
  if (dtype == DType::kFloat64 && group.Allows(DType::kFloat32) && !OnlySelects(node)) {
    return DType::kFloat32;
  }
  return std::nullopt;
}

std::string WhoLacksIt(const Target& target) {
  return target.runtime == Runtime::kOnnxRuntime ? ""
                                                 : absl::StrCat(" in ", NameOf(target.runtime));
}

[[noreturn]] void LacksType(const std::string& op, DType dtype, const Target& target) {
  Fail(ErrorKind::kWrongOpset, "needs ", op, " for ", NameOf(dtype), WhoLacksIt(target));
}

Value* CastTo(Builder& b, Value* value, DType dtype, const Target& target) {
  if (value->dtype() == dtype) return value;
  const Tensor* tensor = value->constant();
  const bool is_narrow_weights = tensor != nullptr && !tensor->is_small() &&
                                 SizeOf(value->dtype()) <= 2 &&
                                 HasKernel("Cast", target, value->dtype());
  if (tensor != nullptr && !is_narrow_weights) return b.Constant(Converted(*tensor, dtype));
  for (const DType end : {value->dtype(), dtype}) {
    if (!HasKernel("Cast", target, end)) LacksType("Cast", end, target);
  }
  return b.Raw("Cast", {value}, {{"to", dtype}}, {{dtype, value->type.shape}})->output();
}

}  // namespace

Widened Widen(Builder& builder, const Node& node, const Target& target, bool avoid_float16) {
  const std::vector<TypeGroup>& groups = KernelOf(node.op, target);
  if (groups.empty())
    Fail(ErrorKind::kWrongOpset, "needs the ONNX op ", node.op, WhoLacksIt(target));
  Widened widened;
  StandIns stand_ins;
  for (const TypeGroup& group : groups) {
    const Value* member = nullptr;
    if (!group.inputs.listed.empty()) {
      member = node.optional_input(group.inputs.listed[0]);
    } else if (!group.outputs.listed.empty() && group.outputs.listed[0] < node.output_count()) {
      member = node.output(group.outputs.listed[0]);
    }
    if (member == nullptr) continue;
    const bool is_avoided = avoid_float16 && member->dtype() == DType::kFloat16;
    if (group.Allows(member->dtype()) && !is_avoided) continue;
    const std::optional<DType> stand_in = StandIn(node, group, member->dtype());
    if (!stand_in || group.inputs.listed.empty()) LacksType(node.op, member->dtype(), target);
    widened.loses_precision = widened.loses_precision || member->dtype() == DType::kFloat64;
    for (int64_t i = 0; i < std::ssize(node.inputs()); ++i) {
      if (node.inputs()[i] != nullptr && group.inputs.Has(i)) stand_ins.inputs[i] = *stand_in;
    }
    for (int64_t i = 0; i < node.output_count(); ++i) {
      if (group.outputs.Has(i)) stand_ins.outputs[i] = *stand_in;
    }
  }
  if (stand_ins.inputs.empty()) return widened;
  // An operand that repeats, as in Mul(x, x), is cast once.
  const Value* previous = nullptr;
  Value* result = nullptr;
  widened.results = RunWidened(builder, node, stand_ins, [&](Value* value, DType dtype) {
    if (std::exchange(previous, value) != value || result->dtype() != dtype)
      result = CastTo(builder, value, dtype, target);
    return result;
  });
  return widened;
}

}  // namespace tf2onnx
