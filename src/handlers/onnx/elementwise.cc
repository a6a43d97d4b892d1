#include "handlers/onnx/arguments.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/opaque_ops.h"
#include "onnx_ops/formulas/stated_casts.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

Value* AsItIs(NodeContext& node) {
  Attributes attributes;
  for (const auto& [name, value] : node.source().attributes) {
    if (!name.starts_with('_')) attributes.Set(name, value);
  }
  return node.builder().Op(node.op(), node.inputs(), attributes);
}

Value* Identity(NodeContext& node) { return node.input(0); }

// Folds comparisons of sizes. PyTorch exports each expand() with a test of its sizes against -1,
// and the result's shape is known only if that test folds.
Value* Equal(NodeContext& node) {
  const std::optional<Dims> left = ElementsOf(node.input(0));
  const std::optional<Dims> right = ElementsOf(node.input(1));
  if (!left || !right || left->empty() || (right->size() != 1 && right->size() != left->size()) ||
      node.input(0)->rank() > 1 || node.input(1)->rank() > node.input(0)->rank()) {
    return AsItIs(node);
  }
  Ints results;
  for (const Dim& element : *left) {
    const Dim& other = (*right)[right->size() == 1 ? 0 : results.size()];
    const bool differs = element.IsNonNegative() && other.is_static() && other.value() < 0;
    if (!differs && !(element.is_static() && other.is_static())) return AsItIs(node);
    results.push_back(int64_t{element.SameAs(other)});
  }
  const Ints shape = *StaticSizes(node.input(0)->type.shape);
  return node.builder().Constant(Tensor::FromInts(DType::kBool, shape, results));
}

Value* Variadic(NodeContext& node) {
  Builder& b = node.builder();
  const std::string op = IsOneOf(node.op(), {"Sum", "Mean"}) ? "Add" : node.op();
  Value* result = node.input(0);
  for (size_t i = 1; i < node.inputs().size(); ++i) result = b.Binary(op, result, node.input(i));
  return node.op() == "Mean" ? b.Div(result, node.inputs().size()) : result;
}

Value* Cast(NodeContext& node) {
  Value* x = node.input(0);
  const DType to =
      node.op() == "Cast" ? ElementTypeOf(node.attr<int64_t>("to")) : node.input(1)->dtype();
  if ((to == DType::kString) != (x->dtype() == DType::kString))
    FailUnsupported("casts between strings and numbers are not supported");
  return StatedCast(node.builder(), x, to);
}

Value* Clip(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (node.has_attr("min"))
    return b.Min(b.Max(x, node.attr<float>("min")), node.attr<float>("max"));
  if (node.optional_input(1) != nullptr) x = b.Max(x, node.scalar_input(1));
  return node.optional_input(2) != nullptr ? b.Min(x, node.scalar_input(2)) : x;
}

Value* Pow(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* y = node.input(1);
  if (ConstantScalar(y) == 2 && y->rank() == 0) return b.Mul(x, x);
  DType dtype = x->dtype();
  if (!IsFloat(dtype) && IsFloat(y->dtype())) dtype = DType::kFloat64;
  if (IsFloat(dtype) && SizeOf(dtype) == 2 && y->dtype() != dtype) dtype = DType::kFloat32;
  return b.Cast(b.Binary("Pow", b.Cast(x, dtype), b.Cast(y, dtype)), x->dtype());
}

Value* Mod(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* y = node.input(1);
  if (IsFloat(x->dtype())) {
    Value* rest = b.Binary("Mod", b.Op("Abs", {x}), b.Op("Abs", {y}));
    if (node.flag("fmod")) return NegatedWhere(b, b.Less(x, 0), rest);
    if (SourceOpset(node) < 28) FailInvalid("before opset 28, floats need fmod=1");
    Value* wraps = b.And(b.Less(0, rest), b.Binary("Xor", b.Less(x, 0), b.Less(y, 0)));
    return NegatedWhere(b, b.Less(y, 0), b.Where(wraps, b.Sub(b.Op("Abs", {y}), rest), rest));
  }
  Value* rest = b.Binary("Mod", x, y);
  if (!node.flag("fmod") || IsUnsigned(x->dtype())) return rest;
  Value* has_wrong_sign =
      b.And(b.Not(b.Equal(rest, 0)), b.Binary("Xor", b.Less(x, 0), b.Less(y, 0)));
  return b.Where(has_wrong_sign, b.Sub(rest, y), rest);
}

Value* IsInf(NodeContext& node) {
  Builder& b = node.builder();
  const auto test = [&](const char* flag, double infinity) {
    return b.Equal(node.input(0), node.flag(flag) ? infinity : kNaN);
  };
  return b.Or(test("detect_positive", kInfinity), test("detect_negative", -kInfinity));
}

// A count that is out of range shifts all bits out. The IR's BitShift leaves that case open.
Value* BitShift(NodeContext& node) {
  Builder& b = node.builder();
  const std::string& direction = node.attr<std::string>("direction");
  if (!IsOneOf(direction, {"LEFT", "RIGHT"})) FailInvalid("its direction is '", direction, "'");
  Value* x = node.input(0);
  Value* count = node.input(1);
  Value* y = OpaqueElementwise(b, "BitShift", {x, count}, {{"direction", direction}});
  Value* fits = b.And(b.Not(b.Less(count, 0)), b.Less(count, 8 * SizeOf(x->dtype())));
  if (direction == "LEFT" || IsUnsigned(x->dtype())) return b.Where(fits, y, 0);
  return b.Where(fits, y, b.Max(b.Min(x, 0), -1));
}

Value* AsOpaque(NodeContext& node) {
  return OpaqueElementwise(node.builder(), node.op(), node.inputs());
}

Value* Gelu(NodeContext& node) {
  const std::string& form = node.attr<std::string>("approximate");
  if (!IsOneOf(form, {"none", "tanh"})) FailInvalid("its approximate is '", form, "'");
  return node.builder().Op("Gelu", {node.input(0)}, {{"approximate", form}});
}

Value* Elu(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const double alpha = node.attr<float>("alpha");
  Value* y = b.Op("Elu", {x});
  if (alpha != 1) y = b.Where(b.Less(x, 0), b.Mul(y, alpha), x);
  return node.op() == "Selu" ? b.Mul(y, node.attr<float>("gamma")) : y;
}

Value* Celu(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const double alpha = node.attr<float>("alpha");
  return b.Where(b.Less(x, 0), b.Mul(OpaqueElementwise(b, "Expm1", {b.Div(x, alpha)}), alpha), x);
}

// The optimizer finds hard swishes in this spelling.
Value* HardSigmoid(NodeContext& node) {
  Builder& b = node.builder();
  Value* scaled = b.Mul(node.input(0), node.attr<float>("alpha"));
  return b.Clip(b.Add(scaled, node.attr<float>("beta")), 0, 1);
}

Value* Mish(NodeContext& node) {
  Builder& b = node.builder();
  return b.Mul(node.input(0), b.Op("Tanh", {b.Op("Softplus", {node.input(0)})}));
}

Value* Swish(NodeContext& node) {
  Builder& b = node.builder();
  return b.Mul(node.input(0), b.Op("Sigmoid", {b.Mul(node.input(0), node.attr<float>("alpha"))}));
}

Value* GatedUnit(NodeContext& node) {
  Merge(node.input(0)->type.shape, node.input(1)->type.shape);
  return node.builder().Mul(node.op() == "GeGLU" ? Gelu(node) : Swish(node), node.input(1));
}

Value* ThresholdedRelu(NodeContext& node) {
  Builder& b = node.builder();
  return b.Where(b.Less(node.attr<float>("alpha"), node.input(0)), node.input(0), 0);
}

Value* Shrink(NodeContext& node) {
  Builder& b = node.builder();
  const DType dtype = node.input(0)->dtype();
  const double bound = node.attr<float>("lambd");
  const double bias = node.attr<float>("bias");
  const DType exact = HoldsExactly(DType::kFloat32, dtype) ? DType::kFloat32 : DType::kFloat64;
  if (!HoldsExactly(exact, dtype))
    FailUnsupported("it computes in floats, which can't hold every ", NameOf(dtype));
  Value* x = b.Cast(node.input(0), exact);
  Value* above = b.Where(b.Less(bound, x), b.Sub(x, bias), 0);
  return b.Cast(b.Where(b.Less(x, -bound), b.Add(x, bias), above), dtype);
}

Value* BitCast(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const DType to = ElementTypeOf(node.attr<int64_t>("to"));
  if (!IsNumberOrBool(to) || SizeOf(to) != SizeOf(x->dtype()))
    FailInvalid("it can't read ", NameOf(x->dtype()), " as ", NameOf(to));
  if (SizeOf(to) == 1 || to == x->dtype()) return b.Cast(x, to);
  if (to == DType::kFloat16 || x->dtype() == DType::kFloat16)
    FailUnsupported("float16 is computed in float32, which has other bits; cut the graph there");
  return Opaque(b, "Bitcast", {x}, {to, x->type.shape});
}

}  // namespace

void RegisterOnnxElementwise(Registry& registry) {
  // clang-format off
  registry.Add({"Abs", "Acos", "Acosh", "Add", "And", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos",
                "Cosh", "Div", "Erf", "Exp", "Floor", "Greater", "GreaterOrEqual",
                "HardSwish", "IsNaN", "LeakyRelu", "Less", "LessOrEqual", "Log", "Mul", "Neg", "Not",
                "Or", "PRelu", "Reciprocal", "Relu", "Round", "Sigmoid", "Sign", "Sin", "Sinh",
                "Softplus", "Softsign", "Sqrt", "Sub", "Tan", "Tanh", "Where", "Xor"}, AsItIs);
  // clang-format on
  registry.Add("Identity", Identity);
  registry.Add("Equal", Equal);
  registry.Add({"Max", "Mean", "Min", "Sum"}, Variadic);
  registry.Add({"Cast", "CastLike"}, Cast);
  registry.Limit({"Cast", "CastLike"}, "no strings");
  registry.Add("Clip", Clip);
  registry.Add("Pow", Pow);
  registry.Limit("Pow", "a run fails on an integer with a negative integer exponent");
  registry.LimitIn(Runtime::kLiteRt, "Pow",
                   "an integer base only as int32, with an integer exponent");
  registry.Add("Mod", Mod);
  registry.Add("IsInf", IsInf);
  registry.Add({"BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor"}, AsOpaque);
  registry.Add("BitShift", BitShift);
  registry.Add("BitCast", BitCast);
  registry.Limit("BitCast", "no float16");
  registry.Add({"Elu", "Selu"}, Elu);
  registry.Add("Celu", Celu);
  registry.Add({"Expm1", "Log1p"}, AsOpaque);
  registry.Add("Gelu", Gelu);
  registry.Add({"GeGLU", "SwiGLU"}, GatedUnit);
  registry.Add("HardSigmoid", HardSigmoid);
  registry.Add("Mish", Mish);
  registry.Add("Swish", Swish);
  registry.Add("ThresholdedRelu", ThresholdedRelu);
  registry.Add("Shrink", Shrink);
  registry.Limit("Shrink", "no integers of 64 bits");
  registry.LimitIn(Runtime::kLiteRt, "Shrink", "no integers of 32 bits");
  registry.ComputeHalvesInFloat32({"Celu", "Elu", "GeGLU", "Gelu", "HardSigmoid", "HardSwish",
                                   "Mean", "Mish", "Selu", "Softsign", "Sum", "SwiGLU", "Swish",
                                   "ThresholdedRelu"});
}

}  // namespace tf2onnx
