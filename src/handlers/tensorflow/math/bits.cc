// Ops on the bits of integers.
#include <algorithm>
#include <bit>

#include "handlers/registry.h"
#include "handlers/tensorflow/math/digits.h"
#include "handlers/tensorflow/math/reductions.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

// Without bitwise ops, digits of this many bits are looked up in a table of all pairs.
constexpr int64_t kDigitBits = 4;
constexpr int64_t kBase = 1 << kDigitBits;

Value* IntegerInput(NodeContext& node, int64_t index) {
  if (!IsInteger(node.input(index)->dtype())) FailInvalid("it takes only integers");
  return node.input(index);
}

// Constants are folded at any opset.
bool UsesBitwiseOp(NodeContext& node) {
  return node.opset() >= 18 && !std::ranges::all_of(node.inputs(), &Value::constant);
}

// Null unless the builder folds the op.
Value* FoldedBitwise(Builder& b, std::string_view op, Value* x, Value* y) {
  if (x->constant() == nullptr || y->constant() == nullptr) return nullptr;
  Value* result = b.Op(op, {x, y});
  return result->constant() != nullptr ? result : nullptr;
}

template <typename Function>
Value* Bitwise(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = IntegerInput(node, 0);
  Value* y = IntegerInput(node, 1);
  if (Value* folded = FoldedBitwise(b, node.op(), x, y)) return folded;
  if (UsesBitwiseOp(node)) {
    return b.Refine(b.Op(node.op(), {x, y}), Broadcast(x->type.shape, y->type.shape));
  }
  Ints table;
  for (int64_t i = 0; i < kBase * kBase; ++i) table.push_back(Function()(i / kBase, i % kBase));
  Value* rows = b.Mul(SplitIntoDigits(b, x, kDigitBits), kBase);
  Value* pairs = b.Add(rows, SplitIntoDigits(b, y, kDigitBits));
  return JoinDigits(node, b.Gather(b.Vector(table), pairs), kDigitBits, x->dtype());
}

// A mask of the form 2^n - 1 becomes a Mod by 2^n.
Value* BitwiseAnd(NodeContext& node) {
  Builder& b = node.builder();
  for (const int64_t side : {0, 1}) {
    Value* mask = IntegerInput(node, side);
    if (UsesBitwiseOp(node) || !ConstantScalar(mask)) continue;
    const uint64_t modulus = static_cast<uint64_t>(mask->constant()->ToInts()[0]) + 1;
    if (std::has_single_bit(modulus) && std::countr_zero(modulus) < BitWidth(mask->dtype()) - 1) {
      return b.Op("Mod", {node.input(1 - side), b.Add(mask, 1)});
    }
  }
  return Bitwise<std::bit_and<>>(node);
}

Value* Invert(NodeContext& node) {
  Value* x = IntegerInput(node, 0);
  return UsesBitwiseOp(node) ? node.builder().Op("BitwiseNot", {x}) : node.builder().Sub(-1, x);
}

// 2^distance, with the distance clamped as in TensorFlow. ONNX's BitShift does not clamp, and takes
// no signed integers.
Value* ShiftFactor(NodeContext& node) {
  Builder& b = node.builder();
  Value* distance = IntegerInput(node, 1);
  const int64_t width = BitWidth(distance->dtype());
  return b.Gather(PowersOfTwo(b, distance->dtype(), width),
                  b.Int64(b.Clip(distance, 0, width - 1)));
}

Value* LeftShift(NodeContext& node) { return node.builder().Mul(node.input(0), ShiftFactor(node)); }

// Divides and rounds down. This is also right where the factor has wrapped to the lowest integer.
Value* RightShift(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* factor = ShiftFactor(node);
  if (IsUnsigned(x->dtype())) return b.Div(x, factor);
  // For packed weights this is cheaper to fold: without its low bits, x divides exactly.
  if (x->constant() != nullptr && ConstantScalar(factor) > 0) {
    if (Value* high_bits = FoldedBitwise(b, "BitwiseAnd", x, b.Op("Neg", {factor})))
      return b.Div(high_bits, factor);
  }
  Value* is_negative = b.Cast(b.Less(x, 0), x->dtype());
  return b.Sub(b.Div(b.Add(x, is_negative), factor), is_negative);
}

Value* PopulationCount(NodeContext& node) {
  Builder& b = node.builder();
  Ints table;
  for (uint64_t digit = 0; digit < kBase; ++digit) table.push_back(std::popcount(digit));
  Value* counts = b.Gather(b.Vector(table), SplitIntoDigits(b, IntegerInput(node, 0), kDigitBits));
  return b.Cast(SumOfLastAxis(node, counts), DType::kUInt8);
}

}  // namespace

void RegisterBits(Registry& registry) {
  registry.Add("BitwiseAnd", BitwiseAnd);
  registry.Add("BitwiseOr", Bitwise<std::bit_or<>>);
  registry.Add("BitwiseXor", Bitwise<std::bit_xor<>>);
  registry.Add("Invert", Invert);
  registry.Add("LeftShift", LeftShift);
  registry.Add("RightShift", RightShift);
  registry.Add("PopulationCount", PopulationCount);
}

}  // namespace tf2onnx
