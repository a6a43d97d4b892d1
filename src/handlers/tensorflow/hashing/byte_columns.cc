#include "handlers/tensorflow/hashing/byte_columns.h"

#include <algorithm>

#include "handlers/tensorflow/hashing/words.h"

namespace tf2onnx {
namespace {

// With the sign.
int64_t MostCharacters(DType dtype) {
  const int64_t bits = 8 * SizeOf(dtype) - (IsSigned(dtype) ? 1 : 0);
  const uint64_t largest = UINT64_MAX >> (64 - bits);
  return std::ssize(std::to_string(largest)) + (IsSigned(dtype) ? 1 : 0);
}

}  // namespace

ByteColumns DecimalColumns(Builder& b, Value* numbers) {
  const int64_t height = MostCharacters(numbers->dtype());
  Value* signs = b.Scalar(DType::kInt64, 0);
  if (IsSigned(numbers->dtype())) {
    numbers = b.Int64(numbers);
    signs = b.Int64(b.Less(numbers, 0));
  }
  // It is negated as uint64, in which the lowest int64 has a magnitude too.
  Value* magnitudes = b.Cast(numbers, DType::kUInt64);
  if (IsSigned(numbers->dtype()))
    magnitudes = b.Mul(magnitudes, b.Cast(b.Sub(1, b.Mul(signs, 2)), DType::kUInt64));

  std::vector<uint64_t> powers(height, 1);
  for (int64_t row = height - 2; row >= 0; --row) powers[row] = 10 * powers[row + 1];
  Value* digits = b.Binary("Mod", b.Div(magnitudes, UnsignedColumn(b, powers)), 10);
  // The last digit is written even if it is 0.
  powers.back() = 0;
  Value* is_unused = b.Less(magnitudes, UnsignedColumn(b, powers));
  // All unused rows hold a minus sign, and the length takes in the lowest of them or none.
  Value* to_minus = b.Mul(b.Cast(is_unused, DType::kUInt64), '0' - '-');
  Value* unused = b.Int64(b.Reduce("ReduceSum", b.Cast(is_unused, DType::kInt32), {0}, false));
  Value* bytes = b.Sub(b.Add(digits, '0'), to_minus);
  return {bytes, b.Add(b.Sub(height, unused), signs), 1, height};
}

ByteColumns TableColumns(Builder& b, const std::vector<std::string>& table, Value* entries) {
  Ints lengths;
  for (const std::string& text : table) lengths.push_back(std::ssize(text));
  const auto [shortest, longest] = std::ranges::minmax(lengths);
  const int64_t count = std::ssize(table);
  std::string bytes(longest * count, '\0');
  for (int64_t column = 0; column < count; ++column) {
    int64_t row = longest - lengths[column];
    for (const char byte : table[column]) bytes[row++ * count + column] = byte;
  }
  Value* all = b.Constant(Tensor::FromBytes(DType::kUInt8, {longest, count}, bytes));
  Value* picked = b.Cast(b.Gather(all, entries, 1), DType::kUInt64);
  return {picked, b.Gather(b.Vector(lengths), entries), shortest, longest};
}

ByteColumns MemoryColumns(Builder& b, Value* rows, int64_t size) {
  const int64_t length = rows->dim(1).value() * size;
  Value* bytes = LowBytes(b, b.Unsqueeze(b.Transpose(rows, {1, 0}), {1}), size);
  bytes = b.RefineAxis(b.Reshape(bytes, Ints{length, -1}), 1, rows->dim(0));
  return {b.Cast(bytes, DType::kUInt64), nullptr, length, length};
}

ByteColumns JoinedColumns(Builder& b, const ByteColumns& front, const ByteColumns& back) {
  const int64_t height = front.longest + back.longest;
  Value* bytes = b.Concat({front.bytes, back.bytes});
  if (back.shortest < back.longest) {
    // The front moves down over the rows that the back leaves unused.
    bytes = RowsByLength(b, bytes, back, height, [&](int64_t row, int64_t length) {
      return row >= height - length ? row : std::max<int64_t>(row - (back.longest - length), 0);
    });
  }
  return {bytes, b.Add(front.lengths, back.lengths), front.shortest + back.shortest, height};
}

Value* RowsByLength(Builder& b, Value* bytes, const ByteColumns& strings, int64_t count,
                    absl::FunctionRef<int64_t(int64_t row, int64_t length)> source) {
  const bool is_fixed = strings.shortest == strings.longest;
  Ints rows;
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t length = is_fixed ? strings.longest : 0; length <= strings.longest; ++length)
      rows.push_back(source(row, std::max(length, strings.shortest)));
  }
  if (is_fixed) return b.Gather(bytes, b.Vector(rows));
  Value* table = b.Constant(Tensor::FromInts(DType::kInt32, {count, strings.longest + 1}, rows));
  return b.Op("GatherElements", {bytes, b.Gather(table, strings.lengths, 1)}, {{"axis", 0}});
}

}  // namespace tf2onnx
