// Attention is written out here, as the definition in libonnx has errors that ONNX later corrected
// within the same opset.
#include "handlers/onnx/arguments.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

enum Input : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

// Returns the input in the shape [batch, heads, length, size].
Value* ByHeads(const NodeContext& node, Input input) {
  Builder& b = node.builder();
  Value* x = node.input(input);
  if (x->rank() != node.input(kQuery)->rank() || (x->rank() != 3 && x->rank() != 4))
    FailInvalid("its queries, keys and values need 3 axes each, or 4");
  if (x->rank() == 4) return x;
  const int64_t heads = node.attr_or<int64_t>(input == kQuery ? "q_num_heads" : "kv_num_heads", 0);
  if (heads < 1) FailInvalid("with 3 axes it needs q_num_heads and kv_num_heads");
  Value* shape =
      b.Concat({b.Sizes(x, {0, 1}), b.Vector({heads}), DividedSizes(b, b.Sizes(x, {2}), {heads})});
  return b.Transpose(b.Reshape(x, shape), {0, 2, 1, 3});
}

Value* WithPast(const NodeContext& node, Input input, Input past) {
  Value* x = ByHeads(node, input);
  return node.optional_input(past) != nullptr ? node.builder().Concat({node.input(past), x}, 2) : x;
}

// Repeats each head of x for the neighbouring heads of the queries that share it.
Value* ForEachHead(Builder& b, Value* x, Value* queries) {
  if (x->dim(1).SameAs(queries->dim(1))) return x;
  Value* heads = b.Cast(SizeAlong(b, queries, 1), DType::kInt32);
  Value* sharing = b.Div(heads, b.Cast(SizeAlong(b, x, 1), DType::kInt32));
  return b.Gather(x, b.Div(b.Cast(b.Iota(heads), DType::kInt32), sharing), 1);
}

// From opset 24 a mask may be shorter than the keys, and then hides the rest.
Value* MaskOf(const NodeContext& node, Value* keys) {
  Builder& b = node.builder();
  Value* mask = node.optional_input(kMask);
  if (mask == nullptr) return nullptr;
  if (mask->rank() > 4) FailInvalid("its mask has more than 4 axes");
  if (mask->dtype() != DType::kBool) mask = b.Cast(mask, keys->dtype());
  if (SourceOpset(node) < 24 || mask->rank() == 0 || mask->dim(-1).SameAs(keys->dim(2)))
    return mask;
  const int64_t last = mask->rank() - 1;
  Value* fill = NeutralOf(b, "ReduceMax", mask->dtype());
  return PaddedFrom(b, mask, last, b.Vector({0}),
                    b.Max(b.Sub(b.Sizes(keys, {2}), b.Sizes(mask, {last})), 0), fill);
}

// Flags for the keys that each query attends to; null for all keys. Adding -inf to the scores would
// not do, as LiteRT's sums lose infinity.
Value* Attended(const NodeContext& node, Value* queries, Value* keys, Value* mask) {
  Builder& b = node.builder();
  Value* attended = nullptr;
  const auto require = [&](Value* flags) {
    attended = attended != nullptr ? b.And(attended, flags) : flags;
  };
  Value* key_places = b.Iota(SizeAlong(b, keys, 2));
  Value* places = b.Unsqueeze(b.Iota(SizeAlong(b, queries, 2)), {1});
  if (node.optional_input(kPastKey) != nullptr)
    places = b.Add(places, SizeAlong(b, node.input(kPastKey), 2));
  if (node.optional_input(kKeyCounts) != nullptr) {
    if (node.optional_input(kPastKey) != nullptr)
      FailInvalid("it has both past keys and nonpad_kv_seqlen");
    Value* counts = Along(b, node.input(kKeyCounts), 0, 4);
    places = b.Add(places, b.Sub(counts, SizeAlong(b, queries, 2)));
    require(b.Less(key_places, counts));
  }
  const auto limit = [&](Value* first, Value* second, int64_t most) {
    if (most < -1) FailInvalid("it has a window of ", most);
    if (most >= 0) require(b.Binary("LessOrEqual", b.Sub(first, second), most));
  };
  limit(places, key_places, node.attr_or<int64_t>("left_window_size", -1));
  limit(key_places, places,
        node.flag("is_causal") ? 0 : node.attr_or<int64_t>("right_window_size", -1));
  if (mask != nullptr)
    require(mask->dtype() == DType::kBool ? mask : b.Not(b.Equal(mask, -kInfinity)));
  return attended;
}

// A query that attends to no key gets zeros.
Value* Weights(const NodeContext& node, Value* scores, Value* attended) {
  Builder& b = node.builder();
  DType precision = scores->dtype();
  if (node.has_attr("softmax_precision"))
    precision = ElementTypeOf(node.attr<int64_t>("softmax_precision"));
  if (!IsFloat(precision)) FailInvalid("its softmax_precision is ", NameOf(precision));
  Value* weights = b.Op("Softmax", {b.Cast(scores, precision)}, {{"axis", int64_t{3}}});
  weights = b.Cast(weights, scores->dtype());
  if (attended == nullptr) return weights;
  if (attended->rank() == 0) return b.Where(attended, weights, 0);
  Value* count =
      b.Reduce("ReduceSum", b.Cast(attended, DType::kInt32), {attended->rank() - 1}, true);
  return b.Where(b.Less(0, count), weights, 0);
}

Values Attention(NodeContext& node) {
  Builder& b = node.builder();
  if ((node.optional_input(kPastKey) == nullptr) != (node.optional_input(kPastValue) == nullptr))
    FailInvalid("it needs both past keys and past values, or neither");
  const int64_t mode = node.attr<int64_t>("qk_matmul_output_mode");
  if (mode < 0 || mode > 3) FailInvalid("its qk_matmul_output_mode is ", mode);
  Value* queries = ByHeads(node, kQuery);
  Value* keys = WithPast(node, kKey, kPastKey);
  Value* values = WithPast(node, kValue, kPastValue);
  const DType dtype = queries->dtype();

  // Each side takes the root of the scale, so that their product does not overflow.
  const DType working = dtype == DType::kFloat64 ? dtype : DType::kFloat32;
  Value* scale = node.has_attr("scale")
                     ? b.Scalar(working, node.attr<float>("scale"))
                     : b.Div(1, b.Op("Sqrt", {b.Cast(SizeAlong(b, queries, 3), working)}));
  Value* root = b.Cast(b.Op("Sqrt", {scale}), dtype);
  Value* columns = b.Transpose(ForEachHead(b, b.Mul(keys, root), queries), {0, 1, 3, 2});
  Value* products = b.Op("MatMul", {b.Mul(queries, root), columns});
  const double cap = node.attr<float>("softcap");
  Value* capped = cap > 0 ? b.Mul(b.Op("Tanh", {b.Div(products, cap)}), cap) : products;

  Value* mask = MaskOf(node, keys);
  Value* attended = Attended(node, queries, keys, mask);
  Value* scores = mask != nullptr && mask->dtype() != DType::kBool ? b.Add(capped, mask) : capped;
  if (attended != nullptr) scores = b.Where(attended, scores, -kInfinity);
  Value* weights = Weights(node, b.Refine(scores, products->dims()), attended);

  Value* y = b.Op("MatMul", {weights, b.Cast(ForEachHead(b, values, queries), dtype)});
  if (node.input(kQuery)->rank() == 3) {
    y = b.Transpose(y, {0, 2, 1, 3});
    y = b.Reshape(y, b.Concat({b.Sizes(y, {0, 1}), SizeBetween(b, y, 2, 4)}));
  }
  return {y, keys, values, Values{products, capped, scores, weights}[mode]};
}

}  // namespace

void RegisterOnnxAttention(Registry& registry) { registry.Add("Attention", Attention); }

}  // namespace tf2onnx
