// LSH_PROJECTION, which hashes the rows of a tensor with FarmHash's Fingerprint64.

#include <bit>

#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "ir/axes.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

// FarmHash has other formulas for longer keys.
constexpr int64_t kMostWordsInKey = 8;

// Hashes keys of 2 to kMostWordsInKey words of 32 bits. Each word is a uint64 tensor.
Value* FingerprintOf(Builder& b, const Values& words) {
  constexpr auto kFirstPrime = std::bit_cast<int64_t>(0xb492b66fbe98f273);
  constexpr auto kSecondPrime = std::bit_cast<int64_t>(0x9ae16a3b2f90404f);
  const int64_t count = std::ssize(words);
  const int64_t factor = kSecondPrime + 8 * count;
  const auto lowered = [&](Value* x, int bits) { return b.Div(x, int64_t{1} << bits); };
  const auto raised = [&](Value* x, int bits) { return b.Mul(x, int64_t{1} << bits); };
  const auto turned = [&](Value* x, int bits) {
    return b.Add(lowered(x, bits), raised(x, 64 - bits));
  };
  const auto pair_at = [&](int64_t i) { return b.Add(words[i], raised(words[i + 1], 32)); };
  const auto mixed = [&](Value* x, Value* y) {
    Value* product = b.Mul(b.Binary("BitwiseXor", x, y), factor);
    return b.Binary("BitwiseXor", product, lowered(product, 47));
  };
  const auto joined = [&](Value* x, Value* y) { return b.Mul(mixed(y, mixed(x, y)), factor); };

  Value* last = pair_at(count - 2);
  if (count <= 4) {
    Value* first = b.Add(pair_at(0), kSecondPrime);
    return joined(b.Add(b.Mul(turned(last, 37), factor), first),
                  b.Mul(b.Add(turned(first, 25), last), factor));
  }
  Value* first = b.Mul(pair_at(0), kFirstPrime);
  Value* second = pair_at(2);
  last = b.Mul(last, factor);
  return joined(b.Add(b.Add(turned(b.Add(first, second), 43), turned(last, 30)),
                      b.Mul(pair_at(count - 4), kSecondPrime)),
                b.Add(b.Add(first, turned(b.Add(second, kSecondPrime), 18)), last));
}

Value* AsHashWords(const NodeContext& node, Value* x) {
  Value* bits =
      TensorFlowStep(node, "Bitcast", {x}, {{"type", DType::kUInt32}}, {DType::kUInt32})[0];
  return node.builder().Cast(bits, DType::kUInt64);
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
  const int64_t width = rows->dim(1).value();
  if (width < 1 || width >= kMostWordsInKey)
    FailUnsupported("it can't hash rows of ", width, " numbers");

  const Tensor seed_bits =
      Reinterpreted(*seeds->constant(), DType::kUInt32, {sizes[0], sizes[1], 1});
  Values words = {b.Cast(b.Constant(seed_bits), DType::kUInt64)};
  rows = AsHashWords(node, rows);
  for (int64_t i = 0; i < width; ++i)
    words.push_back(b.Gather(rows, b.Scalar(DType::kInt64, i), 1));
  Value* terms = b.Cast(b.Int64(FingerprintOf(b, words)), DType::kFloat64);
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
  registry.Limit("LSH_PROJECTION", "constant seeds, and rows of at most 7 int32");
}

}  // namespace tf2onnx
