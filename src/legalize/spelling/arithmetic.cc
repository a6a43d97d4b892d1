#include <algorithm>

#include "ir/match.h"
#include "legalize/spelling/rules.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

Value* Div(const Spelling& s) {
  const DType dtype = s.type().dtype;
  if (IsFloat(dtype)) return s.As("RealDiv", s.node.inputs());
  if (HoldsExactly(DType::kInt32, dtype) || dtype == DType::kUInt64) return nullptr;
  if (!std::ranges::all_of(s.node.inputs(), HoldsOnlySizes)) return nullptr;
  return s.b.Cast(s.b.Div(s.Int32(s.input(0)), s.Int32(s.input(1))), dtype);
}

Value* Abs(const Spelling& s) { return IsUnsigned(s.type().dtype) ? s.input(0) : nullptr; }

Value* Sign(const Spelling& s) {
  Value* x = s.input(0);
  return IsUnsigned(x->dtype()) ? s.b.Where(s.b.Less(0, x), 1, x) : nullptr;
}

Value* Reciprocal(const Spelling& s) {
  const Node* root = EmittedAs(s.input(0), "Sqrt");
  return root != nullptr ? s.As("Rsqrt", root->inputs()) : s.b.Div(1, s.input(0));
}

Value* IsNan(const Spelling& s) { return s.As("NotEqual", {s.input(0), s.input(0)}); }

Value* Relu(const Spelling& s) {
  return IsFloat(s.type().dtype) ? nullptr : s.b.Max(s.input(0), 0);
}

Value* Clip(const Spelling& s) {
  if (IsFloat(s.type().dtype) && ConstantScalar(s.input(1)) == 0 && ConstantScalar(s.input(2)) == 6)
    return s.As("Relu6", {s.input(0)});
  return s.b.Min(s.b.Max(s.input(0), s.input(1)), s.input(2));
}

Value* HardSigmoid(const Spelling& s) {
  Builder& b = s.b;
  const double slope = s.attr<float>("alpha");
  const double shift = s.attr<float>("beta");
  Value* sixfold = b.Add(b.Mul(s.input(0), 6 * slope), 6 * shift);
  return b.Mul(b.Clip(sixfold, 0, 6), 1.0 / 6);
}

Value* LeakyRelu(const Spelling& s) {
  return s.As("LeakyRelu", {s.input(0)}, {{"alpha", s.attr<float>("alpha")}});
}

Value* PRelu(const Spelling& s) {
  Value* x = s.input(0);
  return s.b.Where(s.b.Less(x, 0), s.b.Mul(x, s.input(1)), x);
}

Value* Softsign(const Spelling& s) {
  return s.b.Div(s.input(0), s.b.Add(s.b.Op("Abs", {s.input(0)}), 1));
}

Value* MatMul(const Spelling& s) { return SpellProduct(s, "BatchMatMulV2"); }

Value* Reduce(const Spelling& s) {
  const std::string_view op = std::string_view(s.node.op).substr(std::string_view("Reduce").size());
  return s.As(op, {s.input(0), s.Int32(s.input(1))},
              {{"keep_dims", s.node.attributes.GetOr<int64_t>("keepdims", 1) != 0}});
}

Value* ArgExtreme(const Spelling& s) {
  Value* x = s.input(0);
  const int64_t axis = s.attr<int64_t>("axis");
  Dims dims = x->dims();
  dims.erase(dims.begin() + axis);
  Value* places = Emit(s.b, s.node.op, {x, s.Int32(axis)}, {DType::kInt64, dims});
  return s.attr<int64_t>("keepdims") != 0 ? s.b.Unsqueeze(places, {axis}) : places;
}

Value* CumSum(const Spelling& s) {
  const auto flag = [&](const char* name) {
    return s.node.attributes.GetOr<int64_t>(name, 0) != 0;
  };
  return s.As("Cumsum", {s.input(0), s.Int32(s.input(1))},
              {{"exclusive", flag("exclusive")}, {"reverse", flag("reverse")}});
}

// Both targets reject a limit on the wrong side of the start, where ONNX gives nothing.
Value* Range(const Spelling& s) {
  Builder& b = s.b;
  Value* start = s.input(0);
  Value* limit = s.input(1);
  const std::optional<Dims> end = ElementsOf(limit);
  if (ConstantScalar(start) != 0 || ConstantScalar(s.input(2)) != 1 || !end ||
      !end->at(0).IsNonNegative())
    limit = b.Where(b.Less(0, s.input(2)), b.Max(limit, start), b.Min(limit, start));
  return s.As("Range", {start, limit, s.input(2)});
}

}  // namespace

Value* SpellProduct(const Spelling& s, std::string_view op) {
  Value* y = s.As(op, {s.input(0), s.input(1)});
  return s.node.optional_input(2) != nullptr ? s.b.Add(y, s.input(2)) : y;
}

void AddArithmeticRules(SpellingRules& rules) {
  for (const char* op : {"ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"})
    rules[op] = Reduce;
  // clang-format off
  rules.insert({
      {"Abs", Abs}, {"ArgMax", ArgExtreme}, {"ArgMin", ArgExtreme}, {"Clip", Clip},
      {"CumSum", CumSum}, {"Div", Div}, {"Gemm", MatMul}, {"HardSigmoid", HardSigmoid},
      {"IsNaN", IsNan}, {"LeakyRelu", LeakyRelu}, {"MatMul", MatMul}, {"PRelu", PRelu},
      {"Range", Range}, {"Reciprocal", Reciprocal}, {"Relu", Relu}, {"Sign", Sign},
      {"Softsign", Softsign}});
  // clang-format on
}

}  // namespace tf2onnx
