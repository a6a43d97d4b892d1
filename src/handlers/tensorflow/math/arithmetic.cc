// Elementwise arithmetic.
#include <algorithm>
#include <bit>

#include "handlers/registry.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

bool IsNeverNegative(const Value* value) {
  const std::optional<Dims> elements = ElementsOf(value);
  return IsUnsigned(value->dtype()) ||
         (elements && std::ranges::all_of(*elements, &Dim::IsNonNegative));
}

Value* Add(NodeContext& node) {
  const bool joins = node.input(0)->dtype() == DType::kString;
  return node.builder().Op(joins ? "StringConcat" : "Add", node.inputs());
}

Value* Reciprocal(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  return IsFloat(x->dtype()) ? b.Op("Reciprocal", {x}) : b.Div(1, x);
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

Value* Erf(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* y = b.Op("Erf", {x});
  if (y->constant() != nullptr || !node.target().Has(Quirk::kErfLosesNaN)) return y;
  return b.Where(b.Op("IsNaN", {x}), x, y);
}

// Builds 1 - erf(x), in which the optimizer can recognise a Gelu. Legalizing switches to a precise
// formula where tiny results matter.
Value* Erfc(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  return x->constant() != nullptr ? PreciseErfc(b, x) : b.Sub(1, Erf(node));
}

Value* Log1p(NodeContext& node) { return LogOfOnePlus(node.builder(), node.input(0)); }

Value* Expm1(NodeContext& node) { return ExpMinusOne(node.builder(), node.input(0)); }

Value* Pow(NodeContext& node) {
  Builder& b = node.builder();
  Value* base = node.input(0);
  Value* exponent = node.input(1);
  if (!IsInteger(base->dtype()) || !node.target().Has(Quirk::kInexactIntegerProducts))
    return b.Op("Pow", {base, exponent});
  int64_t bits = 8 * SizeOf(base->dtype());
  if (const std::optional<Ints> known = ConstantInts(exponent); known && !known->empty()) {
    bits = std::max<int64_t>(std::bit_width(static_cast<uint64_t>(std::ranges::max(*known))), 1);
  }
  const LoopBody square_and_multiply = [](Builder& in, Value* /*bit*/, const Values& carried) {
    Value* square = carried[1];
    Value* rest = in.Div(carried[2], 2);
    Value* factor = in.Where(in.Equal(in.Add(rest, rest), carried[2]), 1, square);
    return LoopStep{{in.Mul(carried[0], factor), in.Mul(square, square), rest}};
  };
  Value* ones = b.Add(b.Mul(b.Mul(base, 0), exponent), 1);
  return RepeatSteps(b, b.Vector({bits}), {ones, base, exponent}, square_and_multiply)[0];
}

Value* TruncateMod(NodeContext& node) {
  return node.builder().Op("Mod", node.inputs(), {{"fmod", 1}});
}

Value* FloorDiv(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* y = node.input(1);
  Value* quotient = b.Div(x, y);
  if (IsFloat(x->dtype())) return b.Op("Floor", {quotient});
  if (IsNeverNegative(x) && IsNeverNegative(y)) return quotient;
  Value* remainder = b.Sub(x, b.Mul(quotient, y));
  return b.Sub(quotient, b.Cast(SignsDiffer(b, remainder, y), x->dtype()));
}

Value* FloorMod(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* y = node.input(1);
  if (!IsFloat(x->dtype())) return b.Op("Mod", {x, y});
  Value* remainder = TruncateMod(node);
  return b.Where(SignsDiffer(b, remainder, y), b.Add(remainder, y), remainder);
}

Value* TruncateDiv(NodeContext& node) {
  Builder& b = node.builder();
  Value* quotient = b.Div(node.input(0), node.input(1));
  if (!IsFloat(quotient->dtype())) return quotient;
  return b.Where(b.Less(quotient, 0), b.Op("Ceil", {quotient}), b.Op("Floor", {quotient}));
}

auto ZeroWhereSecondIsZero(const char* onnx_op) {
  return [onnx_op](NodeContext& node) {
    Builder& b = node.builder();
    return b.Where(b.Equal(node.input(1), 0), 0, b.Op(onnx_op, node.inputs()));
  };
}

Value* ZeroWhereFirstIsZero(NodeContext& node, Value* result) {
  return node.builder().Where(node.builder().Equal(node.input(0), 0), 0, result);
}

Value* Xdivy(NodeContext& node) {
  return ZeroWhereFirstIsZero(node, node.builder().Div(node.input(0), node.input(1)));
}

Value* Xlogy(NodeContext& node) {
  Builder& b = node.builder();
  return ZeroWhereFirstIsZero(node, b.Mul(node.input(0), b.Op("Log", {node.input(1)})));
}

Value* Xlog1py(NodeContext& node) {
  Builder& b = node.builder();
  return ZeroWhereFirstIsZero(node, b.Mul(node.input(0), LogOfOnePlus(b, node.input(1))));
}

Value* ApproximateEqual(NodeContext& node) {
  Builder& b = node.builder();
  Value* distance = b.Op("Abs", {b.Sub(node.input(0), node.input(1))});
  return b.Binary("LessOrEqual", distance, double{node.attr<float>("tolerance")});
}

Value* Cross(NodeContext& node) {
  Builder& b = node.builder();
  const auto rotated = [&](int64_t input, int64_t by) {
    Value* x = node.input(input);
    if (x->has_rank()) b.RefineAxis(x, -1, 3);
    return b.Gather(x, b.Vector({by, (by + 1) % 3, (by + 2) % 3}), ResolveAxis(-1, x));
  };
  Value* forward = b.Mul(rotated(0, 1), rotated(1, 2));
  return b.Sub(forward, b.Mul(rotated(0, 2), rotated(1, 1)));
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
  Builder& b = node.builder();
  // TensorFlow's vectorized kernel clamps floats to these types. ONNX leaves it open, and runtimes
  // wrap.
  if (IsFloat(x->dtype()) && IsInteger(to) && SizeOf(to) <= 2) {
    const auto [lowest, highest] = LevelsOf(to);
    x = b.Clip(InWorkingPrecision(b, x), lowest, highest);
  }
  return CastKeepingWeightsNarrow(b, x, to);
}

}  // namespace

void RegisterArithmetic(Registry& registry) {
  for (const char* op :
       {"Abs",   "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos", "Cosh", "Exp",
        "Floor", "Log",  "Mul",   "Neg",  "Sign",  "Sin",  "Sinh",  "Sqrt", "Sub", "Tan"}) {
    registry.Add(op, Direct(op));
  }
  registry.Add({"Add", "AddV2"}, Add);
  registry.Add({"Div", "RealDiv"}, Direct("Div"));
  registry.Add("Maximum", Direct("Max"));
  registry.Add("Minimum", Direct("Min"));
  registry.Add("Pow", Pow);
  registry.Add({"AddN", "AccumulateNV2"}, AddN);
  registry.Add("ApproximateEqual", ApproximateEqual);
  registry.Add("Cross", Cross);
  registry.Add("Xdivy", Xdivy);
  registry.Add("Xlogy", Xlogy);
  registry.Add("Xlog1py", Xlog1py);
  registry.Add({"BiasAdd", "BiasAddV1"}, BiasAdd);
  registry.Add("Cast", Cast);
  registry.Add("ClipByValue", ClipByValue);
  registry.Add("DivNoNan", ZeroWhereSecondIsZero("Div"));
  registry.Add("MulNoNan", ZeroWhereSecondIsZero("Mul"));
  registry.Add("Erf", Erf);
  registry.Add("Erfc", Erfc);
  registry.Add("Expm1", Expm1);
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
