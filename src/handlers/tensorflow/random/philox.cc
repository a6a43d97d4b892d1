#include "handlers/tensorflow/random/philox.h"

#include <numbers>

#include "base/limits.h"
#include "ir/match.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

struct Halves {
  Value* low;
  Value* high;
};

// The low and high 32 bits of each int64. The division is exact, so negative values work too.
Halves HalvesOf(Builder& b, Value* x) {
  const auto low_word = [&](Value* bits) { return b.Int64(b.Cast(bits, DType::kUInt32)); };
  Value* low = low_word(x);
  return {low, low_word(b.Div(b.Sub(x, low), kWordRange))};
}

// Splits each of the first `count` integers of a vector into two 32-bit words.
Value* SplitIntoWords(Builder& b, Value* integers, int64_t count) {
  const auto [low, high] =
      HalvesOf(b, b.Reshape(b.Slice(b.Int64(integers), 0, 0, count), Ints{count, 1}));
  return b.Reshape(b.Concat({low, high}, 1), Ints{2 * count});
}

Value* Column(Builder& b, Value* vector) { return b.Unsqueeze(vector, {1}); }

Value* Xor(NodeContext& node, Value* x, Value* y) {
  Builder& b = node.builder();
  const Values words = {b.Cast(x, DType::kUInt32), b.Cast(y, DType::kUInt32)};
  return b.Int64(node.LowerAs(Dialect::kTensorFlow, "BitwiseXor", words)[0]);
}

// `counters` has four rows, and a column for each block.
Value* Scramble(NodeContext& node, Value* key, Value* counters) {
  const LoopBody round = [&](Builder& b, Value* number, const Values& rows) {
    NodeContext inner = node.With({}, b);
    Value* crossed = b.Gather(rows[0], b.Vector({1, 0}));
    const auto [low, high] =
        HalvesOf(b, b.Mul(crossed, Column(b, b.Vector({0xCD9E8D57, 0xD2511F53}))));
    Value* round_key = b.Add(key, b.Mul(number, b.Vector({0x9E3779B9, 0xBB67AE85})));
    Value* mixed = Xor(inner, Xor(inner, high, rows[1]), Column(b, round_key));
    return LoopStep{{b.Refine(mixed, rows[0]->type.shape), b.Refine(low, rows[0]->type.shape)}};
  };
  Builder& b = node.builder();
  constexpr int64_t kRounds = 10;
  // Unrolls the rounds if they will fold to a constant. Xor needs 8 elements for each word.
  const bool folds = key->constant() != nullptr && counters->constant() != nullptr &&
                     counters->constant()->size() * 8 <= kFoldingBudget;
  const Values rows =
      RepeatSteps(b, b.Vector({kRounds}),
                  {b.Gather(counters, b.Vector({0, 2})), b.Gather(counters, b.Vector({1, 3}))},
                  round, folds ? kRounds : 0);
  return b.Transpose(b.Gather(b.Concat(rows), b.Vector({0, 2, 1, 3})), {1, 0});
}

Halves PairsOf(Builder& b, Value* words) {
  Value* pairs = b.Reshape(words, Ints{-1, 2});
  return {ColumnOf(b, pairs, 0), ColumnOf(b, pairs, 1)};
}

}  // namespace

Philox Philox::FromSeed(NodeContext& node, Value* seed) {
  Builder& b = node.builder();
  Value* words = SplitIntoWords(b, b.Refine(seed, Dims{2}), 2);
  Value* mixed =
      b.Reshape(Scramble(node, b.Vector({0x3EC8F720, 0x02461E29}), Column(b, words)), Ints{4});
  return {node, b.Slice(mixed, 0, 0, 2), b.Concat({b.Vector({0, 0}), b.Slice(mixed, 0, 2, 4)})};
}

Philox Philox::FromKeyInputs(NodeContext& node) {
  constexpr int kDeviceChooses = 3;
  // TensorFlow has only Philox on a CPU, so an algorithm given at run time must be that.
  const double algorithm = ConstantScalar(node.input(3)).value_or(kId);
  if (algorithm != kId && algorithm != kDeviceChooses) {
    FailUnsupported("only the Philox generator is supported; pass alg='philox' in TensorFlow");
  }
  Builder& b = node.builder();
  Value* key = SplitIntoWords(b, node.input_of_rank(1, 1), 1);
  return {node, key, SplitIntoWords(b, node.input_of_rank(2, 1), 2)};
}

Value* Philox::PackedKey() const {
  return node_.builder().Cast(JoinWords(node_.builder(), key_), DType::kUInt64);
}

Value* Philox::PackedCounter() const {
  return node_.builder().Cast(JoinWords(node_.builder(), counter_), DType::kUInt64);
}

Value* Philox::Blocks(Value* numbers) const {
  Builder& b = node_.builder();
  Values rows;
  Value* carry = b.Unsqueeze(numbers, {0});
  for (int64_t i = 0; i < kWordsPerBlock; ++i) {
    const Halves sum = HalvesOf(b, b.Add(carry, b.Slice(counter_, 0, i, i + 1)));
    rows.push_back(sum.low);
    carry = sum.high;
  }
  return Scramble(node_, key_, b.Concat(rows));
}

Value* Philox::Stream(Value* count) const {
  Builder& b = node_.builder();
  return b.Reshape(Blocks(b.Iota(b.Add(b.Div(count, kWordsPerBlock), 1))), Ints{-1});
}

Value* JoinWords(Builder& b, Value* words) {
  const auto [low, high] = PairsOf(b, words);
  return b.Add(low, b.Mul(high, kWordRange));
}

Value* UnitFloats(Builder& b, Value* words, DType dtype) {
  const auto low_bits = [&](Value* x, int64_t range) {
    return b.Sub(x, b.Mul(b.Div(x, range), range));
  };
  if (dtype == DType::kFloat64) {
    const auto [first, second] = PairsOf(b, words);
    Value* fraction = b.Add(b.Mul(low_bits(first, 1 << 20), kWordRange), second);
    return b.Mul(b.Cast(fraction, dtype), 0x1p-52);
  }
  int64_t steps = 1 << 23;
  if (dtype == DType::kFloat16) steps = 1 << 10;
  if (dtype == DType::kBFloat16) steps = 1 << 7;
  return b.Div(b.Cast(low_bits(b.Reshape(words, Ints{-1}), steps), DType::kFloat32), steps);
}

// Each step is computed in float64 and then rounded, to match the C library that TensorFlow calls.
Value* NormalPairs(Builder& b, Value* words, DType result_type) {
  const DType dtype = result_type == DType::kFloat64 ? result_type : DType::kFloat32;
  const auto precise = [&](Value* x) { return b.Cast(x, DType::kFloat64); };
  Value* pairs = b.Reshape(UnitFloats(b, words, dtype), Ints{-1, 2});
  Value* first = precise(b.Clip(b.Slice(pairs, 1, 0, 1), 1e-7, 1));
  Value* radius = b.Cast(b.Op("Sqrt", {b.Mul(b.Op("Log", {first}), -2)}), dtype);
  Value* angle = b.Cast(b.Mul(precise(b.Slice(pairs, 1, 1, 2)), 2 * std::numbers::pi), dtype);
  Value* phases = b.Constant(Tensor::FromDoubles(DType::kFloat64, {2}, {0, std::numbers::pi / 2}));
  return b.Mul(b.Cast(b.Op("Sin", {b.Add(precise(angle), phases)}), dtype), radius);
}

}  // namespace tf2onnx
