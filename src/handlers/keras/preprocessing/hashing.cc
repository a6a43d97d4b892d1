// Hashing and HashedCrossing.
#include "handlers/keras/preprocessing/hashing.h"

#include "handlers/keras/preprocessing/categories.h"
#include "handlers/keras/preprocessing/parts.h"

namespace tf2onnx {
namespace {

// How the layer gives its bins. In the mode "int", only `dtype` counts.
CategoryVectors BinEncodingOf(LayerCall& call) {
  CategoryVectors how;
  how.mode = OutputModeOf(call);
  if (how.mode == "tf_idf") call.setting("output_mode").Reject("int, one_hot, multi_hot or count");
  how.depth = SizeSetting(call.setting("num_bins"), how.mode == "int" ? INT64_MAX : INT32_MAX);
  how.dtype = call.is_keras3() ? call.policy().variable : call.policy().compute;
  if (how.mode == "int" && !call.is_keras3() && !IsInteger(how.dtype)) how.dtype = DType::kInt64;
  if (!IsNumberOrBool(how.dtype)) FailUnsupported("its dtype must be one of numbers");
  how.drops_only_axis = !call.is_keras3();
  return how;
}

Value* EncodedBins(LayerCall& call, Value* bins, const CategoryVectors& how) {
  return how.mode == "int" ? call.builder().Cast(bins, how.dtype)
                           : AsCategoryVectors(call, bins, how);
}

Value* HashingLayer(LayerCall& call) {
  Builder& b = call.builder();
  const Argument given = call.argument(0, "inputs");
  if (!given.is_tensor()) given.Reject("one tensor");
  Value* x = given.tensor();
  const CategoryVectors how = BinEncodingOf(call);
  // Keras 3 drops a last axis of 1 here, and then another as it encodes.
  if (call.is_keras3() && how.mode == "one_hot" && x->rank() > 0 && x->dim(-1).Is(1))
    x = b.Squeeze(x, {x->rank() - 1});
  const Argument mask = call.setting("mask_value");
  const bool masks = !mask.is_none() && how.depth > 1;
  Value* bins =
      HashedToBins(call, IsFloat(x->dtype()) ? b.Int64(x) : x, how.depth - (masks ? 1 : 0));
  if (masks) {
    Value* masked = mask.tensor(x->dtype());
    if (masked->dtype() != x->dtype()) mask.Reject("of the type of its input");
    bins = b.Where(b.Equal(x, masked), 0, b.Add(bins, 1));
  }
  return EncodedBins(call, bins, how);
}

Value* HashedCrossingLayer(LayerCall& call) {
  constexpr int64_t kKeyOfCrosses = 0xdecafcaffe;
  Builder& b = call.builder();
  const Values features = call.argument(0, "inputs").tensors();
  if (features.size() < 2) FailInvalid("it needs at least two inputs");
  Values columns;
  for (Value* x : features) {
    if (x == nullptr || (!IsInteger(x->dtype()) && x->dtype() != DType::kString))
      FailInvalid("it takes only integers and strings");
    if (x->rank() > 2 || (x->rank() == 2 && !x->dim(1).Is(1)) ||
        !Compatible(x->type.shape, features[0]->type.shape)) {
      FailInvalid("its inputs must be alike, with one value in each row");
    }
    columns.push_back(b.Reshape(x->dtype() == DType::kString ? x : b.Int64(x), Ints{-1, 1}));
  }
  const CategoryVectors how = BinEncodingOf(call);
  Value* bins = call.node().LowerAs(
      Dialect::kTensorFlow, "SparseCross", columns,
      {{"N", 0}, {"hashed_output", true}, {"num_buckets", how.depth}, {"hash_key", kKeyOfCrosses}},
      {DType::kInt64, DType::kInt64, DType::kInt64})[1];
  bins = b.Refine(b.Reshape(bins, b.ShapeOf(features[0])), features[0]->type.shape);
  return EncodedBins(call, bins, how);
}

}  // namespace

Value* HashedToBins(LayerCall& call, Value* x, int64_t bins) {
  Value* text = x->dtype() == DType::kString ? x : call.Tf("AsString", {x}, {}, DType::kString);
  Attributes attributes = {{"num_buckets", bins}};
  const Argument salt = call.setting("salt");
  if (!salt.is_none()) attributes.Set("key", salt.integers(2, 0));
  return call.Tf(salt.is_none() ? "StringToHashBucketFast" : "StringToHashBucketStrong", {text},
                 attributes, DType::kInt64);
}

void RegisterKerasHashing(Registry& registry) {
  AddLayer(registry, "HashedCrossing", HashedCrossingLayer);
  AddLayer(registry, "Hashing", HashingLayer);
  registry.Limit({"HashedCrossing", "Hashing"}, "string inputs need onnxruntime-extensions");
}

}  // namespace tf2onnx
