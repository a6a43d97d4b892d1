#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/spelling/spelling.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// The ops that need only a new name.
constexpr std::pair<std::string_view, std::string_view> kNewNames[] = {
    {"And", "LogicalAnd"},
    {"BitwiseNot", "Invert"},
    {"Det", "MatrixDeterminant"},
    {"GreaterOrEqual", "GreaterEqual"},
    {"LessOrEqual", "LessEqual"},
    {"Max", "Maximum"},
    {"Min", "Minimum"},
    {"Mod", "FloorMod"},
    {"Not", "LogicalNot"},
    {"Or", "LogicalOr"},
    {"SegmentMax", "UnsortedSegmentMax"},
    {"SegmentMin", "UnsortedSegmentMin"},
    {"SegmentProd", "UnsortedSegmentProd"},
    {"SegmentSum", "UnsortedSegmentSum"},
    {"SuppressBoxes", "NonMaxSuppressionV3"},
    {"TruePlaces", "Where"},
    {"Where", "SelectV2"},
    {"Xor", "NotEqual"}};

Value* Renamed(const Spelling& s) {
  const auto* row =
      std::ranges::find(kNewNames, s.node.op, [](const auto& each) { return each.first; });
  return s.As(row->second, s.node.inputs());
}

// TFLite divides no int64. Without its remainder the dividend is a multiple, and each division in
// float32 finds 21 more bits of the factor.
Value* DivideInSteps(Builder& b, Value* x, Value* y) {
  Value* rest = b.Binary("Mod", x, y);
  Value* is_inexact = b.And(b.Not(b.Equal(rest, 0)), b.Binary("Xor", b.Less(x, 0), b.Less(y, 0)));
  rest = b.Sub(x, b.Where(is_inexact, b.Sub(rest, y), rest));
  Value* quotient = b.Scalar(DType::kInt64, 0);
  // The first estimate stays low, so that it fits.
  for (const double caution : {1 - 0x1p-22, 1.0, 1.0, 1.0}) {
    Value* ratio = b.Div(b.Cast(rest, DType::kFloat32), b.Cast(y, DType::kFloat32));
    Value* estimate = b.Int64(b.Op("Round", {b.Mul(ratio, caution)}));
    quotient = b.Add(quotient, estimate);
    rest = b.Sub(rest, b.Mul(estimate, y));
  }
  return quotient;
}

Value* Div(const Spelling& s) {
  const DType dtype = s.type().dtype;
  if (IsFloat(dtype)) return s.As("RealDiv", s.node.inputs());
  if (HoldsExactly(DType::kInt32, dtype) || dtype == DType::kUInt64) return nullptr;
  if (std::ranges::all_of(s.node.inputs(), HoldsOnlySizes))
    return s.b.Cast(s.b.Div(s.Int32(s.input(0)), s.Int32(s.input(1))), dtype);
  if (!s.is_tflite()) return nullptr;
  return s.b.Cast(DivideInSteps(s.b, s.b.Int64(s.input(0)), s.b.Int64(s.input(1))), dtype);
}

Value* Abs(const Spelling& s) {
  Value* x = s.input(0);
  if (IsUnsigned(x->dtype())) return x;
  return s.is_tflite() && IsInteger(x->dtype()) ? s.b.Max(x, s.b.Op("Neg", {x})) : nullptr;
}

Value* Sign(const Spelling& s) {
  Value* x = s.input(0);
  if (!s.is_tflite() && !IsUnsigned(x->dtype())) return nullptr;
  Value* at_most_one = s.b.Where(s.b.Less(0, x), 1, x);
  return IsUnsigned(x->dtype()) ? at_most_one : s.b.Where(s.b.Less(x, 0), -1, at_most_one);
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
  const std::pair bounds(ConstantScalar(s.input(1)).value_or(0),
                         ConstantScalar(s.input(2)).value_or(0));
  if (IsFloat(s.type().dtype) && s.input(1)->constant() != nullptr) {
    if (bounds == std::pair(0.0, 6.0)) return s.As("Relu6", {s.input(0)});
    if (bounds == std::pair(-1.0, 1.0) && s.is_tflite()) return s.As("ReluN1To1", {s.input(0)});
  }
  return s.b.Min(s.b.Max(s.input(0), s.input(1)), s.input(2));
}

// TFLite casts float16 only to and from float32.
Value* Cast(const Spelling& s) {
  Value* x = s.input(0);
  const bool has_half = x->dtype() == DType::kFloat16 || s.type().dtype == DType::kFloat16;
  if (s.is_tflite() && has_half && s.type().dtype != DType::kFloat32 &&
      x->dtype() != DType::kFloat32)
    x = Emit(s.b, "Cast", {x}, {DType::kFloat32, x->type.shape});
  return s.As("Cast", {x});
}

Value* Reduce(const Spelling& s) {
  const std::string_view op = std::string_view(s.node.op).substr(std::string_view("Reduce").size());
  return s.As(op, {s.input(0), s.Int32(s.input(1))},
              {{"keep_dims", s.node.attributes.GetOr<int64_t>("keepdims", 1) != 0}});
}

Value* ArgExtreme(const Spelling& s) {
  Value* x = s.input(0);
  const int64_t axis = s.node.attributes.Get<int64_t>("axis");
  if (s.is_tflite() && IsInteger(x->dtype()) && !HoldsExactly(DType::kInt32, x->dtype())) {
    Value* extreme = s.b.Reduce(s.node.op == "ArgMax" ? "ReduceMax" : "ReduceMin", x, {axis}, true);
    return s.b.Op("ArgMax", {s.Int32(s.b.Equal(x, extreme))}, s.node.attributes);
  }
  Dims dims = x->dims();
  dims.erase(dims.begin() + axis);
  Value* places = Emit(s.b, s.node.op, {x, s.Int32(axis)}, {DType::kInt64, dims});
  return s.node.attributes.Get<int64_t>("keepdims") != 0 ? s.b.Unsqueeze(places, {axis}) : places;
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

void AddArithmeticRules(SpellingRules& rules) {
  for (const auto& [op, new_name] : kNewNames) rules[op] = Renamed;
  for (const char* op : {"ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"})
    rules[op] = Reduce;
  rules.insert({{"Abs", Abs},
                {"ArgMax", ArgExtreme},
                {"ArgMin", ArgExtreme},
                {"Cast", Cast},
                {"Clip", Clip},
                {"CumSum", CumSum},
                {"Div", Div},
                {"IsNaN", IsNan},
                {"Range", Range},
                {"Reciprocal", Reciprocal},
                {"Relu", Relu},
                {"Sign", Sign}});
}

}  // namespace tf2onnx
