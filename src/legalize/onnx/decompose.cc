#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "base/limits.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/onnx/kernels.h"
#include "legalize/onnx/rules.h"
#include "onnx_ops/evaluate.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/slice_bounds.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

Value* NeitherIsNaN(Builder& b, Value* result, const Node& comparison) {
  for (Value* operand : comparison.inputs()) {
    const std::optional<double> constant = ConstantScalar(operand);
    if (!IsFloat(operand->dtype()) || (constant && !std::isnan(*constant))) continue;
    result = b.And(result, b.Not(b.Op("IsNaN", {operand})));
  }
  return result;
}

Value* OrEqual(Builder& b, const Node& node, const Target& target) {
  if (target.opset >= 12) return nullptr;
  Value* opposite = b.Op(node.op == "LessOrEqual" ? "Greater" : "Less", node.inputs());
  return NeitherIsNaN(b, b.Not(opposite), node);
}

Value* Equal(Builder& b, const Node& node, const Target& target) {
  if (target.opset >= 11 || !IsFloat(node.input(0)->dtype())) return nullptr;
  Value* differ = b.Or(b.Op("Less", node.inputs()), b.Op("Greater", node.inputs()));
  return NeitherIsNaN(b, b.Not(differ), node);
}

Value* IsInf(Builder& b, const Node& node, const Target& target) {
  return target.opset >= 10 ? nullptr : b.Equal(b.Op("Abs", {node.input(0)}), kInfinity);
}

// ONNX Runtime's Max, Min, Clip and Sign misorder int64 values whose low halves differ in bit 31.
bool MisordersInt64(const Node& node, const Target& target) {
  return target.runtime == Runtime::kOnnxRuntime && node.output()->dtype() == DType::kInt64 &&
         !std::ranges::all_of(node.inputs(), HoldsOnlySizes);
}

Value* Sign(Builder& b, const Node& node, const Target& target) {
  if (!MisordersInt64(node, target)) return nullptr;
  return b.Sub(b.Int64(b.Less(0, node.input(0))), b.Int64(b.Less(node.input(0), 0)));
}

Value* Extreme(Builder& b, const Node& node, const Target& target) {
  const DType dtype = node.output()->dtype();
  const bool is_max = node.op == "Max";
  if (target.opset >= 9 &&
      ((IsInteger(dtype) && target.opset < 12) || MisordersInt64(node, target))) {
    return b.Where(b.Op(is_max ? "Greater" : "Less", node.inputs()), node.input(0), node.input(1));
  }
  // At opset 7, Max and Min don't broadcast, but Clip takes a scalar bound.
  const std::optional<ConstantOperand> operands = MatchConstantOperand(node);
  if (target.opset >= 8 || dtype != DType::kFloat32 || !operands ||
      operands->constant->rank() != 0) {
    return nullptr;
  }
  return is_max ? b.Clip(operands->variable, operands->constant, kInfinity)
                : b.Clip(operands->variable, -kInfinity, operands->constant);
}

Value* Clip(Builder& b, const Node& node, const Target& target) {
  const DType dtype = node.output()->dtype();
  const bool runs = HasKernel("Clip", target, dtype) || HoldsExactly(DType::kFloat32, dtype);
  if (runs && !MisordersInt64(node, target)) return nullptr;
  return b.Min(b.Max(node.input(0), node.input(1)), node.input(2));
}

Value* Mod(Builder& b, const Node& node, const Target& target) {
  if (target.opset >= 10 || !IsInteger(node.output()->dtype())) return nullptr;
  Value* x = node.input(0);
  Value* y = node.input(1);
  return FlooredRemainder(b, b.Sub(x, b.Mul(b.Div(x, y), y)), y);
}

Value* Expand(Builder& b, const Node& node, const Target& target) {
  Value* x = node.input(0);
  if (target.opset >= 8 || !StaticSizes(x->type.shape) || !node.output()->has_rank())
    return nullptr;
  const int64_t rank = node.output()->rank();
  if (!node.input(1)->dim(0).Is(rank)) return nullptr;
  x = b.Unsqueeze(x, Iota(0, rank - x->rank()));
  Ints is_repeated = *StaticSizes(x->type.shape);
  for (int64_t& size : is_repeated) size = size == 1;
  Value* repeats = b.Add(b.Mul(b.Sub(node.input(1), 1), b.Vector(is_repeated)), 1);
  return b.Op("Tile", {x, repeats});
}

Value* SliceWithSteps(Builder& b, const Node& node, const Target& target) {
  if (target.opset >= 10) return SliceWithHiddenBounds(b, node, target);
  if (node.optional_input(4) == nullptr) return nullptr;
  const auto slices = ConstantSlices(node);
  Value* x = node.input(0);
  if (!slices || !x->has_rank()) return nullptr;
  for (const AxisSlice& slice : *slices) {
    if (slice.step == 1) {
      x = b.Slice(x, slice.axis, slice.begin, slice.end);
      continue;
    }
    if (!x->dim(slice.axis).is_static()) return nullptr;
    const SliceRange range = Resolve(slice, x->dim(slice.axis).value());
    if (range.count > kLongestIndexList) return nullptr;
    Ints positions = Iota(0, range.count);
    for (int64_t& position : positions) position = range.first + position * slice.step;
    x = b.Gather(x, b.Vector(positions), slice.axis);
  }
  return x;
}

// Replaces a Reshape whose result is known to be empty with a constant. A 0 in its shape would copy
// a size: old opsets lack `allowzero`, and ONNX Runtime drops it when it merges two Reshapes.
Value* ReshapeToEmpty(Builder& b, const Node& node, const Target& /*target*/) {
  const std::optional<Tensor> empty = IfEmpty(node.output()->type);
  return empty ? b.Constant(*empty) : nullptr;
}

}  // namespace

Value* Decompose(Builder& builder, const Node& node, const Target& target) {
  using Rule = Value* (*)(Builder&, const Node&, const Target&);
  static const absl::flat_hash_map<std::string_view, Rule> rules = {
      {"Clip", Clip},
      {"Einsum", EinsumAsProduct},
      {"Equal", Equal},
      {"Expand", Expand},
      {"IsInf", IsInf},
      {"LessOrEqual", OrEqual},
      {"GreaterOrEqual", OrEqual},
      {"Max", Extreme},
      {"Min", Extreme},
      {"Mod", Mod},
      {"RandomNormal", RandomFromDropout},
      {"RandomNormalLike", RandomFromDropout},
      {"RandomUniform", RandomFromDropout},
      {"RandomUniformLike", RandomFromDropout},
      {"Sign", Sign},
      {"Reshape", ReshapeToEmpty},
      {"Slice", SliceWithSteps},
  };
  if (Value* result = AvoidMissingType(builder, node, target)) return result;
  const auto found = rules.find(node.op);
  return found != rules.end() ? found->second(builder, node, target) : nullptr;
}

}  // namespace tf2onnx
