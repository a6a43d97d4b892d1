// Elementwise arithmetic.
#include <algorithm>

#include "handlers/registry.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

bool IsNeverNegative(const Value* value) {
  const std::optional<Dims> elements = ElementsOf(value);
  return IsUnsigned(value->dtype()) ||
         (elements && std::ranges::all_of(*elements, &Dim::IsNonNegative));
}

Value* Reciprocal(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  return IsFloat(x->dtype()) ? b.Op("Reciprocal", {x}) : b.Div(1, x);
}

// ONNX Runtime's Sigmoid is accurate only to about 1e-7, which a logarithm would magnify.
Value* Log(NodeContext& node) {
  Builder& b = node.builder();
  const Node* sigmoid = MadeBy(node.input(0), "Sigmoid");
  if (sigmoid == nullptr || node.output_dtype() != DType::kFloat32)
    return b.Op("Log", node.inputs());
  return b.Op("Neg", {b.Op("Softplus", {b.Op("Neg", {sigmoid->input(0)})})});
}

Value* Rsqrt(NodeContext& node) {
  Builder& b = node.builder();
  return b.Op("Reciprocal", {b.Op("Sqrt", {node.input(0)})});
}

Value* Square(NodeContext& node) { return node.builder().Mul(node.input(0), node.input(0)); }

Value* SquaredDifference(NodeContext& node) {
  Value* difference = node.builder().Sub(node.input(0), node.input(1));
  return node.builder().Mul(difference, difference);
}

Value* Round(NodeContext& node) {
  Value* x = node.input(0);
  return IsFloat(x->dtype()) ? node.builder().Op("Round", {x}) : x;
}

// ONNX Runtime's Erf turns NaN into 1.
Value* Erf(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* y = b.Op("Erf", {x});
  return y->constant() != nullptr ? y : b.Where(b.Op("IsNaN", {x}), x, y);
}

Value* Erfc(NodeContext& node) { return node.builder().Sub(1, Erf(node)); }

// Near 0, 1 + x loses most digits of x, and a short series does not. Farther out the plain form is
// accurate to a few parts in a million, or in a million million for float64.
Value* WithSeriesNearZero(Builder& b, Value* x, Value* plain, double second, double third) {
  const double near = x->dtype() == DType::kFloat64 ? 1e-4 : 2e-2;
  Value* series = b.Mul(x, b.Add(b.Mul(x, b.Add(b.Mul(x, third), second)), 1));
  return b.Where(b.Less(b.Op("Abs", {x}), near), series, plain);
}

Value* Log1p(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  return WithSeriesNearZero(b, x, b.Op("Log", {b.Add(x, 1)}), -1.0 / 2, 1.0 / 3);
}

Value* Expm1(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  return WithSeriesNearZero(b, x, b.Sub(b.Op("Exp", {x}), 1), 1.0 / 2, 1.0 / 6);
}

// ONNX Runtime computes an integer fmod in floating point, which is wrong beyond 2^53.
Value* TruncatedRemainder(Builder& b, Value* x, Value* y) {
  if (IsFloat(x->dtype())) return b.Op("Mod", {x, y}, {{"fmod", 1}});
  return b.Sub(x, b.Mul(b.Div(x, y), y));
}

// Where rounding towards zero and rounding down give different quotients.
Value* RoundsDifferently(Builder& b, Value* remainder, Value* y) {
  return b.Or(b.And(b.Less(remainder, 0), b.Less(0, y)), b.And(b.Less(0, remainder), b.Less(y, 0)));
}

Value* FloorDiv(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* y = node.input(1);
  Value* quotient = b.Div(x, y);
  if (IsFloat(x->dtype())) return b.Op("Floor", {quotient});
  if (IsNeverNegative(x) && IsNeverNegative(y)) return quotient;
  Value* remainder = b.Sub(x, b.Mul(quotient, y));
  return b.Sub(quotient, b.Cast(RoundsDifferently(b, remainder, y), x->dtype()));
}

Value* FloorMod(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* y = node.input(1);
  if (!IsFloat(x->dtype())) return b.Op("Mod", {x, y});
  Value* remainder = TruncatedRemainder(b, x, y);
  return b.Where(RoundsDifferently(b, remainder, y), b.Add(remainder, y), remainder);
}

Value* TruncateDiv(NodeContext& node) {
  Builder& b = node.builder();
  Value* quotient = b.Div(node.input(0), node.input(1));
  if (!IsFloat(quotient->dtype())) return quotient;
  return b.Where(b.Less(quotient, 0), b.Op("Ceil", {quotient}), b.Op("Floor", {quotient}));
}

Value* TruncateMod(NodeContext& node) {
  return TruncatedRemainder(node.builder(), node.input(0), node.input(1));
}

auto ZeroWhereSecondIsZero(const char* onnx_op) {
  return [onnx_op](NodeContext& node) {
    Builder& b = node.builder();
    return b.Where(b.Equal(node.input(1), 0), 0, b.Op(onnx_op, node.inputs()));
  };
}

Value* AddN(NodeContext& node) {
  Value* sum = node.input(0);
  for (int64_t i = 1; i < node.input_count(); ++i) sum = node.builder().Add(sum, node.input(i));
  return sum;
}

Value* BiasAdd(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* bias = node.input_of_rank(1, 1);
  const bool channels_first = node.attr_or<std::string>("data_format", "NHWC") == "NCHW";
  // The bias is never broadcast, so its length is the number of channels.
  if (x->has_rank()) b.RefineAxis(x, channels_first ? 1 : -1, bias->dim(0));
  return b.Add(x, channels_first ? b.Unsqueeze(bias, Iota(1, x->rank() - 1)) : bias);
}

Value* ClipByValue(NodeContext& node) {
  Builder& b = node.builder();
  return b.Max(b.Min(node.input(0), node.input(2)), node.input(1));
}

Value* Cast(NodeContext& node) {
  Value* x = node.input(0);
  const DType to = node.output_dtype();
  if (node.attr<bool>("Truncate") && IsFloat(x->dtype()) && IsFloat(to) &&
      !HoldsExactly(to, x->dtype())) {
    FailUnsupported("Truncate=true is not supported: ONNX always rounds");
  }
  return node.builder().Cast(x, to);
}

}  // namespace

void RegisterArithmetic(Registry& registry) {
  for (const char* op :
       {"Abs",   "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos", "Cosh", "Exp",
        "Floor", "Mul",  "Neg",   "Pow",  "Sign",  "Sin",  "Sinh",  "Sqrt", "Sub", "Tan"}) {
    registry.Add(op, Direct(op));
  }
  registry.Add({"Add", "AddV2"}, Direct("Add"));
  registry.Add({"Div", "RealDiv"}, Direct("Div"));
  registry.Add("Maximum", Direct("Max"));
  registry.Add("Minimum", Direct("Min"));
  registry.Add("AddN", AddN);
  registry.Add({"BiasAdd", "BiasAddV1"}, BiasAdd);
  registry.Add("Cast", Cast);
  registry.Add("ClipByValue", ClipByValue);
  registry.Add("DivNoNan", ZeroWhereSecondIsZero("Div"));
  registry.Add("MulNoNan", ZeroWhereSecondIsZero("Mul"));
  registry.Add("Erf", Erf);
  registry.Add("Erfc", Erfc);
  registry.Add("Expm1", Expm1);
  registry.Add("Log", Log);
  registry.Add("Log1p", Log1p);
  registry.Add("FloorDiv", FloorDiv);
  registry.Add("FloorMod", FloorMod);
  registry.Add("TruncateDiv", TruncateDiv);
  registry.Add({"TruncateMod", "Mod"}, TruncateMod);
  registry.Add({"Reciprocal", "Inv"}, Reciprocal);
  registry.Add({"Round", "Rint"}, Round);
  registry.Add("Rsqrt", Rsqrt);
  registry.Add("Square", Square);
  registry.Add("SquaredDifference", SquaredDifference);
}

}  // namespace tf2onnx
