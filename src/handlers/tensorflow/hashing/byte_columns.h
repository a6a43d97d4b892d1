#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "onnx_ops/builder.h"

// Short strings as numbers, as ONNX can't read the bytes of a string.
namespace tf2onnx {

struct ByteColumns {
  // A matrix of uint64 with `longest` rows. Each string ends at the bottom of its column, and what
  // is above it means nothing.
  Value* bytes = nullptr;
  // A vector of int64; it may be null if all are equally long.
  Value* lengths = nullptr;
  int64_t shortest = 0;
  int64_t longest = 0;
};

// The decimal digits of a vector of integers, with their minus signs.
ByteColumns DecimalColumns(Builder& b, Value* numbers);
// The strings of `table` at a vector of positions. Not all of the table may be empty strings.
ByteColumns TableColumns(Builder& b, const std::vector<std::string>& table, Value* entries);
// The rows of a matrix of integers as they lie in memory, each with its `size` lowest bytes. The
// rows must have a known length, and not 0.
ByteColumns MemoryColumns(Builder& b, Value* rows, int64_t size);
ByteColumns JoinedColumns(Builder& b, const ByteColumns& front, const ByteColumns& back);

// Takes `count` rows from `bytes`, in each column those that fit its string's length in `strings`.
Value* RowsByLength(Builder& b, Value* bytes, const ByteColumns& strings, int64_t count,
                    absl::FunctionRef<int64_t(int64_t row, int64_t length)> source);

}  // namespace tf2onnx
