#pragma once

#include "handlers/node_context.h"

// TensorFlow's generator, Philox 4x32-10. It scrambles a counter of 128 bits into a block of four
// words, so every block can be computed at once. A word is an int64 from 0 to 2^32 - 1.
namespace tf2onnx {

inline constexpr int64_t kWordRange = int64_t{1} << 32;
inline constexpr int64_t kWordsPerBlock = 4;

class Philox {
 public:
  // The number of this algorithm in TensorFlow.
  static constexpr int kId = 1;

  // The generator that a stateless op derives from a vector of two integers.
  static Philox FromSeed(NodeContext& node, Value* seed);
  // From the inputs `key`, `counter` and `alg`, which follow the first one.
  static Philox FromKeyInputs(NodeContext& node);

  // The same generator, for use inside a region.
  Philox In(NodeContext& inner) const { return {inner, key_, counter_}; }

  // As TensorFlow passes them: one uint64, and two.
  Value* PackedKey() const;
  Value* PackedCounter() const;

  // Gives [n, 4] words for a vector of n block numbers, counted from the counter.
  Value* Blocks(Value* numbers) const;
  // The start of the stream, as a vector of words. Its length is the next multiple of 4 above
  // `count`.
  Value* Stream(Value* count) const;

 private:
  Philox(NodeContext& node, Value* key, Value* counter)
      : node_(node), key_(key), counter_(counter) {}

  NodeContext& node_;
  // Vectors of two words and of four, the lowest first.
  Value* key_;
  Value* counter_;
};

// Takes words in pairs, the low one first, and gives an int64 with the bits of each pair.
Value* JoinWords(Builder& b, Value* words);

// Gives a vector of floats in [0, 1), from one word each; a float64 takes two. The result is
// float32 for the 16-bit types, which hold it exactly.
Value* UnitFloats(Builder& b, Value* words, DType dtype);

// The Box-Muller transform: two uniform numbers give the radius and angle of two normal ones, which
// are a row of the result.
Value* NormalPairs(Builder& b, Value* words, DType result_type);

}  // namespace tf2onnx
