// LSH_PROJECTION, which hashes the rows of a tensor with FarmHash's Fingerprint64.

#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "ir/axes.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

// The int64 hash of each seed with each row, along the axes of the seeds and then of the rows.
Value* SeededHashes(const NodeContext& node, const Tensor& seeds, Value* rows) {
  Builder& b = node.builder();
  const Ints& sizes = seeds.shape();
  Value* bits = b.Constant(Reinterpreted(seeds, DType::kInt32, {sizes[0], sizes[1], 1, 1}));
  Value* shape = b.Concat({b.Vector(sizes), b.Sizes(rows, {0})});
  Value* columns = b.Concat({shape, b.Vector({1})});
  Value* keys = b.Concat({b.Expand(bits, columns), b.Expand(rows, columns)}, 3);
  keys = b.Reshape(keys, Ints{-1, 1 + rows->dim(1).value()});
  Value* method = b.Constant(Tensor::FromStrings({}, {"farmhash64"}));
  Value* bytes = TensorFlowStep(node, "Fingerprint", {keys, method}, {}, {DType::kUInt8})[0];
  Value* hashes =
      TensorFlowStep(node, "Bitcast", {bytes}, {{"type", DType::kInt64}}, {DType::kInt64})[0];
  return b.Reshape(hashes, shape);
}

// The inputs are the seeds, the rows and their weights. Each seed gives one bit: whether the
// weighted sum of the rows' hashes is positive.
Value* LshProjection(NodeContext& node) {
  Builder& b = node.builder();
  Value* seeds = FloatInput(node, 0, Dims(2));
  if (seeds->constant() == nullptr) Fail(ErrorKind::kNotStatic, "its seeds must be constant");
  const Ints sizes = seeds->constant()->shape();
  if (sizes[1] > 32) FailInvalid("it can't give more than 32 bits");
  if (node.input(1)->dtype() != DType::kInt32 || node.input(1)->rank() == 0)
    FailUnsupported("it can hash only rows of int32");
  Value* rows = b.Op("Flatten", {node.input(1)}, {{"axis", 1}});
  if (!rows->dim(1).is_static()) Fail(ErrorKind::kNotStatic, "the size of its rows must be known");

  Value* terms = b.Cast(SeededHashes(node, *seeds->constant(), rows), DType::kFloat64);
  if (node.optional_input(2) != nullptr)
    terms = b.Mul(terms, b.Cast(FloatInput(node, 2, {rows->dim(0)}), DType::kFloat64));
  Value* bits = b.Int64(b.Less(0, b.Reduce("ReduceSum", terms, {2}, false)));

  const auto& type = node.attr<std::string>("type");
  if (type == "DENSE") return b.Cast(b.Reshape(bits, Ints{-1}), DType::kInt32);
  if (type != "SPARSE") FailInvalid("its type can't be ", type);
  // A row of bits is one number, and each row has a range of its own.
  Ints worths;
  for (int64_t place = sizes[1] - 1; place >= 0; --place) worths.push_back(int64_t{1} << place);
  Value* starts = b.Mul(b.Iota(b.Vector({sizes[0]})), int64_t{1} << sizes[1]);
  return b.Cast(b.Add(b.Reduce("ReduceSum", b.Mul(bits, b.Vector(worths)), {1}, false), starts),
                DType::kInt32);
}

}  // namespace

void RegisterTfliteHashes(Registry& registry) {
  registry.Add("LSH_PROJECTION", LshProjection);
  registry.Limit("LSH_PROJECTION", "constant seeds, and rows of int32");
}

}  // namespace tf2onnx
