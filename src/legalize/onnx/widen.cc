#include "legalize/onnx/widen.h"

#include <algorithm>

#include "ir/match.h"
#include "legalize/onnx/kernels.h"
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

[[noreturn]] void LacksType(const std::string& op, DType dtype) {
  Fail(ErrorKind::kWrongOpset, "needs ", op, " for ", NameOf(dtype));
}

Value* CastTo(Builder& b, Value* value, DType dtype, int opset) {
  if (value->dtype() == dtype) return value;
  if (const Tensor* tensor = value->constant()) return b.Constant(Converted(*tensor, dtype));
  for (const DType end : {value->dtype(), dtype}) {
    if (!HasKernel("Cast", opset, end)) LacksType("Cast", end);
  }
  return b.Raw("Cast", {value}, {{"to", dtype}}, {{dtype, value->type.shape}})->output();
}

}  // namespace

Widened Widen(Builder& builder, const Node& node, int opset, bool avoid_float16) {
  const std::vector<TypeGroup>& groups = KernelOf(node.op, opset);
  if (groups.empty()) Fail(ErrorKind::kWrongOpset, "needs the ONNX op ", node.op);
  Widened widened;
  Values inputs = node.inputs();
  std::vector<Type> types;
  for (const Value* output : node.outputs()) types.push_back(output->type);
  bool changed = false;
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
    if (!stand_in || group.inputs.listed.empty()) LacksType(node.op, member->dtype());
    changed = true;
    widened.loses_precision = widened.loses_precision || member->dtype() == DType::kFloat64;
    for (int64_t i = 0; i < std::ssize(inputs); ++i) {
      if (inputs[i] != nullptr && group.inputs.Has(i)) {
        const bool repeats =
            i > 0 && group.inputs.Has(i - 1) && node.inputs()[i] == node.inputs()[i - 1];
        inputs[i] = repeats ? inputs[i - 1] : CastTo(builder, inputs[i], *stand_in, opset);
      }
    }
    for (int64_t i = 0; i < node.output_count(); ++i) {
      if (group.outputs.Has(i)) types[i].dtype = *stand_in;
    }
  }
  if (!changed) return widened;
  for (Value* result : builder.Raw(node.op, inputs, node.attributes, types)->outputs()) {
    widened.results.push_back(
        CastTo(builder, result, node.output(result->index())->dtype(), opset));
  }
  return widened;
}

}  // namespace tf2onnx
