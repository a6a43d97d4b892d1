#include "handlers/tensorflow/hashing/byte_runs.h"

#include "handlers/extensions.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "handlers/tensorflow/hashing/hash_functions.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// A table can't be keyed by strings of one byte, as half of them are no UTF-8. So it goes by their
// hashes. If a release changed those, the Gather would fail, rather than give other buckets.
Value* CodesOfSingleBytes(Builder& b, Value* text) {
  Ints keys;
  for (int code = 0; code < 256; ++code) {
    const std::string byte(1, static_cast<char>(code));
    keys.push_back(static_cast<int64_t>(MurmurHash(byte) % INT64_MAX));
  }
  Value* hashes = ExtensionOp(b, "StringToHashBucket", {text, b.Vector({INT64_MAX})}, {},
                              {{DType::kInt64, text->type.shape}})[0];
  const Ints codes = Iota(0, 256);
  Value* found = b.Op("LabelEncoder", {hashes},
                      {{"keys_int64s", keys}, {"values_int64s", codes}, {"default_int64", 256}});
  return b.Gather(b.Constant(Tensor::FromInts(DType::kUInt64, {256}, codes)), found);
}

}  // namespace

ByteColumns ByteRuns::Window(Builder& b, Value* offsets, int64_t count) const {
  Value* places = b.Add(b.Unsqueeze(b.Vector(Iota(0, count)), {1}), offsets);
  Value* not_before = b.Less(-1, places);
  Value* is_inside = b.And(not_before, b.Less(places, lengths));
  Value* positions = b.Add(places, starts);
  Value* picked = b.Gather(bytes, b.Mul(positions, b.Int64(is_inside)));
  picked = b.Mul(picked, b.Cast(is_inside, DType::kUInt64));
  return {b.Refine(picked, Dims{count, lengths->dim(0)}), nullptr, count, count};
}

ByteRuns RunsOfColumns(Builder& b, const ByteColumns& columns) {
  Value* count = b.Sizes(columns.bytes, {1});
  Value* lengths = columns.lengths;
  if (lengths == nullptr) lengths = b.Expand(b.Scalar(DType::kInt64, columns.longest), count);
  Value* spare = b.Constant(Tensor::FromInts(DType::kUInt64, {1}, {0}));
  Value* bytes = b.Concat({AsVector(b, b.Transpose(columns.bytes, {1, 0})), spare});
  Value* ends = b.Mul(b.Add(b.Iota(count), 1), columns.longest);
  return {bytes, b.Sub(ends, lengths), lengths};
}

ByteRuns RunsOfStrings(const NodeContext& node, Value* text) {
  Builder& b = node.builder();
  // A spare string keeps the tensors from being empty.
  Value* padded = b.Concat({text, b.Constant(Tensor::FromStrings({1}, {"a"}))});
  Value* no_separator = b.Constant(Tensor::FromStrings({1}, {""}));
  Value* keeps_empty = b.Constant(Tensor::FromInts(DType::kBool, {1}, {0}));
  const Values split = ExtensionOp(
      b, "StringSplit", {padded, no_separator, keeps_empty}, {},
      {{DType::kInt64, Dims{Dim(), 2}}, {DType::kString, Dims(1)}, {DType::kInt64, Dims{2}}});
  NodeContext context = node;
  Value* lengths = Tally(context, RowCount(b, padded), b.Slice(split[0], 1, 0, 1));
  lengths = b.Refine(b.Slice(lengths, 0, 0, -1), text->type.shape);
  Value* starts = b.Refine(b.Slice(SplitsOf(b, lengths), 0, 0, -1), text->type.shape);
  return {CodesOfSingleBytes(b, split[1]), starts, lengths};
}

}  // namespace tf2onnx
