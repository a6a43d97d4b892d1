#include <numbers>

#include "absl/strings/str_format.h"
#include "ir/match.h"
#include "onnx_ops/formulas/elementary.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/algebra/fusion.h"
#include "optimizer/fusion/passes.h"

namespace tf2onnx {
namespace {

// Returns the Erf or Tanh that makes `value`. The Where that keeps a NaN in our Erf can be skipped,
// because Gelu's factor x brings the NaN back.
const Node* CurveOf(const Value* value) {
  const Node* erf = ErfBehind(value);
  return erf != nullptr ? erf : MadeBy(value, "Tanh");
}

// coefficient * x * gate, where the gate is a line in Erf or Tanh of a polynomial in x.
Value* FromGate(Builder& b, double coefficient, Value* x, Value* gate, int opset, WhyNot& why_not) {
  const Value* curve_value = BelowScalarArithmetic(gate);
  const Node* curve = CurveOf(curve_value);
  if (curve == nullptr) return nullptr;
  const std::optional<Cubic> line = AsCubicIn(gate, curve_value);
  const std::optional<Cubic> argument = AsCubicIn(curve->input(0), x);
  if (!line || !argument || (*line)[0] == 0) return nullptr;

  const auto [constant, linear, square, cube] = *argument;
  const bool exact = curve->op == "Erf";
  // Both curves are odd, so 1 - erf(-x) is 1 + erf(x).
  const double sign = linear < 0 ? -1 : 1;
  const double scale = exact ? 1 / std::numbers::sqrt2 : kGeluTanhScale;
  const double cube_weight = exact ? 0 : kGeluCubeWeight;
  const double half = 0.5 / coefficient;
  if (constant != 0 || square != 0) {
    return why_not("the argument of ", curve->op, " has a term of even degree");
  }
  if (!IsAbout(linear, sign * scale, x->dtype())) {
    return why_not(
        absl::StrFormat("the linear coefficient is %.7g, not %.7g", sign * linear, scale));
  }
  if (!IsAbout(cube, sign * scale * cube_weight, x->dtype())) {
    return why_not("the cubic coefficient is ", cube / linear, ", not ", cube_weight);
  }
  if (!IsAbout(line, {half, sign * half}, x->dtype())) {
    return why_not("x is multiplied by ", coefficient * (*line)[0], " + ",
                   coefficient * (*line)[1] * sign, " * ", curve->op, ", not by 0.5 + 0.5 * ",
                   curve->op);
  }
  return GeluAtOpset(b, x, exact, opset);
}

Value* AsGelu(Builder& b, const Node& node, int opset, WhyNot& why_not) {
  if (!IsOneOf(node.op, {"Mul", "Div"}) || !IsFusedType(node.output())) return nullptr;
  const auto [coefficient, factors, divisors] = AsProduct(node.output());
  if (factors.size() != 2 || !divisors.empty() || coefficient == 0) return nullptr;
  Value* gelu = FromGate(b, coefficient, factors[0], factors[1], opset, why_not);
  return gelu != nullptr ? gelu : FromGate(b, coefficient, factors[1], factors[0], opset, why_not);
}

}  // namespace

bool FuseGelu(Graph& graph, int opset, const Log& log) {
  return FuseNodes(graph, "fuse-gelu", log, [opset](Builder& b, const Node& node, WhyNot& why_not) {
    return AsGelu(b, node, opset, why_not);
  });
}

}  // namespace tf2onnx
