#include "handlers/tensorflow/hashing/words.h"

#include <bit>

#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// Holds x & y at 256 * x + y. The model stores only the table for four bits, from which the runtime
// makes this one as it loads.
Value* TableOfCommonBits(Builder& b) {
  Ints low;
  Ints high;
  for (int64_t pair = 0; pair < 256; ++pair) {
    low.push_back((pair / 16) & (pair % 16));
    high.push_back(16 * low.back());
  }
  Value* sums = b.Add(b.Constant(Tensor::FromInts(DType::kUInt8, {16, 1, 16, 1}, high)),
                      b.Constant(Tensor::FromInts(DType::kUInt8, {1, 16, 1, 16}, low)));
  return b.Reshape(sums, Ints{-1});
}

Value* UnsignedMatrix(Builder& b, const Ints& shape, const std::vector<uint64_t>& numbers) {
  return b.Constant(Tensor::FromInts(DType::kUInt64, shape, {numbers.begin(), numbers.end()}));
}

}  // namespace

Word::Word(Builder& b, int opset, Value* numbers)
    : builder_(&b),
      opset_(opset),
      row_(b.Cast(numbers->rank() == 1 ? b.Unsqueeze(numbers, {0}) : numbers, DType::kUInt64)) {}

Word Word::Combined(std::string_view op, const Word& x, const Word& y) {
  const Word& computed = x.is_known() ? y : x;
  Builder& b = *computed.builder_;
  Value* left = x.In(b);
  Value* right = y.In(b);
  Value* result = b.Refine(b.Op(op, {left, right}), Broadcast(left->type.shape, right->type.shape));
  return {b, computed.opset_, result};
}

Word operator+(const Word& x, const Word& y) {
  return x.is_known() && y.is_known() ? x.known_ + y.known_ : Word::Combined("Add", x, y);
}

Word operator-(const Word& x, const Word& y) {
  return x.is_known() && y.is_known() ? x.known_ - y.known_ : Word::Combined("Sub", x, y);
}

Word operator*(const Word& x, const Word& y) {
  return x.is_known() && y.is_known() ? x.known_ * y.known_ : Word::Combined("Mul", x, y);
}

Word Word::operator>>(int bits) const {
  return is_known() ? known_ >> bits : Combined("Div", *this, uint64_t{1} << bits);
}

Word Word::TurnedRight(int bits) const {
  if (is_known()) return std::rotr(known_, bits);
  const Word lowered = *this >> bits;
  return lowered + *this * (uint64_t{1} << (64 - bits));
}

Word Word::LowByte() const {
  return is_known() ? known_ % 256 : Word(*builder_, opset_, builder_->Cast(row_, DType::kUInt8));
}

// Without bitwise ops it is x + y - 2 * (x & y). BitwiseXor's own handler serves every type and
// rank, but takes twice the nodes and four times the divisions.
Word Word::Xor(const Word& x, const Word& y, int64_t bytes) {
  if (x.is_known() && y.is_known()) return x.known_ ^ y.known_;
  if (x.Is(0) || y.Is(0)) return x.Is(0) ? y : x;
  const Word& computed = x.is_known() ? y : x;
  if (computed.opset_ >= 18) return Combined("BitwiseXor", x, y);
  Builder& b = *computed.builder_;
  const auto bytes_of = [&](const Word& word) {
    if (!word.is_known()) return b.Cast(LowBytes(b, word.row_, bytes), DType::kInt32);
    Ints parts;
    for (const uint64_t weight : ByteWeights(bytes)) parts.push_back(word.known_ / weight % 256);
    return b.Constant(Tensor::FromInts(DType::kInt32, {bytes, 1}, parts));
  };
  Value* rows = b.Mul(bytes_of(x), 256);
  Value* pairs = b.Add(rows, bytes_of(y));
  Value* common = b.Cast(b.Gather(TableOfCommonBits(b), pairs), DType::kUInt64);
  Value* twice_common = b.Op("MatMul", {UnsignedRow(b, ByteWeights(bytes, 2)), common});
  return x + y - Word(b, computed.opset_, twice_common);
}

Words Stepped(const NodeContext& node, Value* counts, const Words& state, const WordStep& step) {
  Builder& b = node.builder();
  const Shape shape = Dims{1, counts->dim(0)};
  Value* sizes = b.Concat({b.Vector({1}), RowCount(b, counts)});
  LoopStart start = {.trip_count = CountToHold(b, b.Sub(counts, 1))};
  for (const Word& word : state)
    start.carried.push_back(b.Refine(b.Expand(word.In(b), sizes), shape));
  const Values results = BuildLoop(b, start, [&](Builder& inner, Value* number, const Values& now) {
    NodeContext context = node.With({}, inner);
    Words before;
    for (Value* row : now) before.emplace_back(context, row);
    const Words after = step(context, number, before);
    const Word takes_step(context, inner.Less(number, counts));
    LoopStep next;
    for (size_t i = 0; i < before.size(); ++i) {
      const Word word = before[i] + (after[i] - before[i]) * takes_step;
      next.carried.push_back(inner.Refine(word.In(inner), shape));
    }
    return next;
  });
  Words words;
  for (Value* row : results) words.emplace_back(node, b.Refine(row, shape));
  return words;
}

Value* UnsignedRow(Builder& b, const std::vector<uint64_t>& numbers) {
  return UnsignedMatrix(b, {1, std::ssize(numbers)}, numbers);
}

Value* UnsignedColumn(Builder& b, const std::vector<uint64_t>& numbers) {
  return UnsignedMatrix(b, {std::ssize(numbers), 1}, numbers);
}

std::vector<uint64_t> ByteWeights(int64_t count, uint64_t factor) {
  std::vector<uint64_t> weights(count);
  for (int64_t i = 0; i < count; ++i) weights[i] = factor << (8 * i);
  return weights;
}

Value* LowBytes(Builder& b, Value* x, int64_t count) {
  Value* bits = b.Cast(x, DType::kUInt64);
  return b.Cast(b.Div(bits, UnsignedColumn(b, ByteWeights(count))), DType::kUInt8);
}

}  // namespace tf2onnx
