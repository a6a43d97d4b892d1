// TFLite has only two ops on bits, an exclusive or and a shift to the right, for up to 32 bits.
#include "legalize/tflite/legalize.h"

namespace tf2onnx {
namespace {

Value* OnBits(Builder& b, std::string_view op, Value* x, Value* y) {
  return Emit(b, op, {x, y}, {x->dtype(), Broadcast(x->type.shape, y->type.shape)});
}

// For int32 that holds at most 16 bits, so that the sum can't overflow. It uses
// x + y = (x ^ y) + 2 * (x & y).
Value* CombinedShorts(Builder& b, std::string_view op, Value* x, Value* y) {
  Value* different = OnBits(b, "BitwiseXor", x, y);
  if (op == "BitwiseXor") return different;
  Value* both = b.Div(b.Sub(b.Add(x, y), different), 2);
  return op == "BitwiseAnd" ? both : b.Add(both, different);
}

// Wide integers are taken apart into pieces of 16 bits, along a new last axis.
Value* CombinedBits(const Spelling& s) {
  Builder& b = s.b;
  const DType dtype = s.type().dtype;
  const int64_t pieces = SizeOf(dtype) / 2;
  const auto as_shorts = [&](Value* x) {
    if (pieces <= 1) return s.Int32(x);
    Dims dims = x->dims();
    dims.emplace_back(pieces);
    return s.Int32(Emit(b, "Bitcast", {x}, {DType::kInt16, dims}));
  };
  Value* left = as_shorts(s.input(0));
  Value* result = CombinedShorts(b, s.node.op, left, as_shorts(s.input(1)));
  return pieces <= 1 ? b.Cast(result, dtype) : s.As("Bitcast", {b.Cast(result, DType::kInt16)});
}

Value* InvertedBits(const Spelling& s) { return s.b.Sub(-1, s.input(0)); }

Value* ShiftedBits(const Spelling& s) {
  constexpr int64_t kSignBit = 63;
  Builder& b = s.b;
  Value* x = s.input(0);
  const bool is_left = s.attr<std::string>("direction") == "LEFT";
  if (!is_left && SizeOf(x->dtype()) <= 4) return nullptr;
  Ints powers;
  for (int64_t bit = 0; bit <= kSignBit; ++bit)
    powers.push_back(static_cast<int64_t>(uint64_t{1} << bit));
  const auto power = [&](int64_t highest) {
    return b.Gather(b.Vector(powers), b.Max(b.Min(b.Int64(s.input(1)), highest), 0));
  };
  if (is_left) return b.Cast(b.Mul(b.Int64(x), power(kSignBit)), x->dtype());
  Value* wide = b.Int64(x);
  Value* divisor = power(kSignBit - 1);
  Value* quotient = b.Div(b.Sub(wide, b.Binary("Mod", wide, divisor)), divisor);
  Value* sign = b.Max(b.Min(wide, 0), -1);
  return b.Cast(b.Where(b.Less(b.Int64(s.input(1)), kSignBit), quotient, sign), x->dtype());
}

}  // namespace

void AddTfliteBitRules(SpellingTarget& target) {
  target.rules.insert({{"BitShift", ShiftedBits},
                       {"BitwiseAnd", CombinedBits},
                       {"BitwiseNot", InvertedBits},
                       {"BitwiseOr", CombinedBits},
                       {"BitwiseXor", CombinedBits}});
}

}  // namespace tf2onnx
