#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "handlers/node_context.h"

namespace tf2onnx {

// 64 bits whose arithmetic wraps: one known number, or a row of uint64 in the graph with one for
// each hashed element. So one formula hashes both now and at run time.
class Word {
 public:
  Word(uint64_t known) : known_(known) {}
  // `numbers` are integers or bools: a vector, or a matrix with one row.
  Word(const NodeContext& node, Value* numbers) : Word(node.builder(), node.opset(), numbers) {}

  bool is_known() const { return row_ == nullptr; }
  uint64_t known() const { return known_; }
  // A scalar for a known word.
  Value* In(Builder& b) const { return is_known() ? b.Scalar(DType::kUInt64, known_) : row_; }

  // As int64, in a vector. It must not be known.
  Value* AsVector() const { return builder_->Int64(builder_->Squeeze(row_, {0})); }

  friend Word operator+(const Word& x, const Word& y);
  friend Word operator-(const Word& x, const Word& y);
  friend Word operator*(const Word& x, const Word& y);
  friend Word operator^(const Word& x, const Word& y) { return Xor(x, y, 8); }
  // The distances are from 1 to 63.
  Word operator>>(int bits) const;
  Word TurnedRight(int bits) const;
  Word TurnedLeft(int bits) const { return TurnedRight(64 - bits); }
  // x ^ (x >> 47), which both FarmHash and MurmurHash mix with.
  Word Stirred() const { return Xor(*this, *this >> 47, 3); }
  Word LowByte() const;

 private:
  Word(Builder& b, int opset, Value* numbers);
  static Word Combined(std::string_view op, const Word& x, const Word& y);
  // Only the lowest `bytes` of `y` may be other than 0.
  static Word Xor(const Word& x, const Word& y, int64_t bytes);
  bool Is(uint64_t number) const { return is_known() && known_ == number; }

  uint64_t known_ = 0;
  Builder* builder_ = nullptr;
  int opset_ = 0;
  Value* row_ = nullptr;
};

using Words = std::vector<Word>;

using WordStep = std::function<Words(NodeContext& inner, Value* step, const Words& state)>;
// A Loop in which each element takes as many steps as the int64 vector `counts` says.
Words Stepped(const NodeContext& node, Value* counts, const Words& state, const WordStep& step);

// A constant matrix of uint64 with one row, or with one column.
Value* UnsignedRow(Builder& b, const std::vector<uint64_t>& numbers);
Value* UnsignedColumn(Builder& b, const std::vector<uint64_t>& numbers);
// 1, 256, 65536 and so on, each times `factor`.
std::vector<uint64_t> ByteWeights(int64_t count, uint64_t factor = 1);

// The lowest bytes of integers, as uint8. They lie along the axis before the last, of size 1 in
// `x`.
Value* LowBytes(Builder& b, Value* x, int64_t count);

}  // namespace tf2onnx
