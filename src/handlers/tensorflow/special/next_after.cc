// NextAfter, by arithmetic, as ONNX can't step through the bits of a float.
#include <limits>

#include "handlers/registry.h"
#include "handlers/tensorflow/special/expansions.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// Adds between 0.625 and 1.25 units of the last place, which rounds to the neighbour. Small numbers
// are scaled up first, so that this step is not subnormal and keeps its digits.
template <typename Float>
Value* NeighbourTowards(Builder& b, Value* x, Value* goal) {
  using Limits = std::numeric_limits<Float>;
  constexpr double kScale = 0x1p60;
  Value* scale = b.Where(b.Less(b.Op("Abs", {x}), 1), b.Scalar(x->dtype(), kScale), 1);
  Value* scaled = b.Mul(x, scale);
  Value* step =
      b.Max(b.Mul(b.Op("Abs", {scaled}), 0.625 * Limits::epsilon()), kScale * Limits::denorm_min());
  Value* goes_down = b.Less(goal, x);
  Value* next = b.Div(b.Add(scaled, NegatedWhere(b, goes_down, step)), scale);
  Value* largest = NegatedWhere(b, b.Less(x, 0), b.Scalar(x->dtype(), double{Limits::max()}));
  next = b.Where(b.Equal(b.Op("Abs", {x}), kInfinity), largest, next);
  return b.Where(b.Or(goes_down, b.Less(x, goal)), next, b.Where(b.Equal(x, x), goal, x));
}

Value* NextAfter(NodeContext& node) {
  Value* x = FloatArgument(node, 0);
  if (SizeOf(x->dtype()) < 4) FailUnsupported("it takes only float32 and float64; cast its inputs");
  if (x->dtype() == DType::kFloat64)
    return NeighbourTowards<double>(node.builder(), x, node.input(1));
  return NeighbourTowards<float>(node.builder(), x, node.input(1));
}

}  // namespace

void RegisterNextAfter(Registry& registry) { registry.Add("NextAfter", NextAfter); }

}  // namespace tf2onnx
