#pragma once

#include "handlers/node_context.h"
#include "handlers/tensorflow/hashing/byte_columns.h"

namespace tf2onnx {

// Strings of any length, as runs in one vector.
struct ByteRuns {
  // `count` bytes of each string, from an offset for each or one for all. Those outside it are 0.
  ByteColumns Window(Builder& b, Value* offsets, int64_t count) const;

  // Of uint64. There is at least one.
  Value* bytes;
  // Vectors of int64.
  Value* starts;
  Value* lengths;
};

ByteRuns RunsOfColumns(Builder& b, const ByteColumns& columns);

// Reads a vector of strings with onnxruntime-extensions, for which a string ends at a zero byte.
// Its own hashes are of no use in release 0.15: StringToHashBucketFast is std::hash, and
// StringToHashBucket is wrong for lengths that are multiples of 8.
ByteRuns RunsOfStrings(const NodeContext& node, Value* text);

}  // namespace tf2onnx
