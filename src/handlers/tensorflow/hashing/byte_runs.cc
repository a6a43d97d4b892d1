#include "handlers/tensorflow/hashing/byte_runs.h"

#include "handlers/extensions.h"
#include "handlers/tensorflow/hashing/hash_functions.h"
#include "handlers/tensorflow/text/extension_strings.h"
#include "handlers/tensorflow/text/strings.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// Half of all single bytes are no UTF-8, which tools expect of a model's strings. So the table goes
// by their hashes. If a release changed those, the Gather would fail, not give other buckets.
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
  NodeContext context = node;
  const TextRows bytes = ExtensionSplit(context, b.Concat({text, Texts(b, {"a"})}), "", false);
  Value* splits = b.Slice(bytes.splits, 0, 0, -1);
  Value* lengths = b.Refine(PieceCounts(b, splits), text->type.shape);
  Value* starts = b.Refine(b.Slice(splits, 0, 0, -1), text->type.shape);
  return {CodesOfSingleBytes(b, bytes.pieces), starts, lengths};
}

}  // namespace tf2onnx
