#include <numbers>

#include "ir/match.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/fusion/passes.h"

namespace tf2onnx {
namespace {

constexpr double kTanhScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kCubeWeight = 0.044715;

// The Erf or Tanh that makes `value`. Gelu's factor x restores a NaN, as the Where of an Erf does.
const Node* CurveOf(const Value* value) {
  const Node* erf = ErfBehind(value);
  return erf != nullptr ? erf : MadeBy(value, "Tanh");
}

// Below opset 20, in the forms that ONNX Runtime makes one op of when it loads the model.
Value* Gelu(Builder& b, Value* x, bool exact, int opset) {
  if (opset >= 20) {
    const Attributes attributes = {{"approximate", std::string(exact ? "none" : "tanh")}};
    return b.Op("Gelu", {x}, attributes);
  }
  Value* curve = nullptr;
  if (exact) {
    curve = b.Op("Erf", {b.Div(x, std::numbers::sqrt2)});
  } else {
    Value* cube = b.Mul(b.Binary("Pow", x, 3), kCubeWeight);
    curve = b.Op("Tanh", {b.Mul(b.Add(x, cube), kTanhScale)});
  }
  Value* gate = b.Add(curve, 1);
  return b.Mul(b.Mul(x, 0.5), gate);
}

// Matches coefficient * x * gate.
Value* FromGate(Builder& b, double coefficient, Value* x, Value* gate, int opset) {
  const Value* curve_value = BelowScalarArithmetic(gate);
  const Node* curve = CurveOf(curve_value);
  if (curve == nullptr) return nullptr;
  const bool exact = curve->op == "Erf";
  const double half = 0.5 / coefficient;
  // Both curves are odd, so 1 - erf(-x) is 1 + erf(x).
  for (const double sign : {1, -1}) {
    const Cubic argument = exact ? Cubic{0, sign / std::numbers::sqrt2}
                                 : Cubic{0, sign * kTanhScale, 0, sign * kTanhScale * kCubeWeight};
    if (IsAbout(AsCubicIn(gate, curve_value), {half, sign * half}, x->dtype()) &&
        IsAbout(AsCubicIn(curve->input(0), x), argument, x->dtype())) {
      return Gelu(b, x, exact, opset);
    }
  }
  return nullptr;
}

Value* AsGelu(Builder& b, const Node& node, int opset) {
  if (!IsOneOf(node.op, {"Mul", "Div"}) || !IsFusedType(node.output())) return nullptr;
  const auto [coefficient, factors, divisors] = AsProduct(node.output());
  if (factors.size() != 2 || !divisors.empty() || coefficient == 0) return nullptr;
  Value* gelu = FromGate(b, coefficient, factors[0], factors[1], opset);
  return gelu != nullptr ? gelu : FromGate(b, coefficient, factors[1], factors[0], opset);
}

}  // namespace

bool FuseGelu(Graph& graph, int opset) {
  return RewriteNodes(
      graph, [opset](Builder& b, Node& node) { return OneOrNone(AsGelu(b, node, opset)); });
}

}  // namespace tf2onnx
