// The attention of language models: rotary positions, shared heads, and a cache that each sample
// has filled to a length of its own.
#include <array>

#include "handlers/onnx/fused/heads.h"
#include "handlers/onnx/fused/operands.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

enum GroupedInput : uint8_t {
  kNewQueries,
  kNewKeys,
  kNewValues,
  kCachedKeys,
  kCachedValues,
  kLastPlaces,
  kTotalLength,
  kCosineTable,
  kSineTable,
  kGivenPlaces,
  kScoreBias,
  kHeadSinks,
  kFirstRefusedInput
};

// A single number is the first of consecutive places.
Value* PlacesFrom(Builder& b, Value* given, Value* length) {
  if (given->rank() == 2) return given;
  if (given->rank() > 2) FailInvalid("its position_ids are ", ToString(given->type));
  return b.Add(b.Reshape(given, Ints{1, 1}), b.Iota(length));
}

Value* MicrosoftRotaryEmbedding(NodeContext& node) {
  Builder& b = node.builder();
  if (node.flag("is_packed_batching")) FailUnsupported("is_packed_batching is not supported");
  if (node.attr_or("scale", 1.0F) != 1) FailUnsupported("a scale is not supported");
  Value* x = node.input(0);
  const bool has_heads = x->rank() == 4;
  const int64_t table_width = FixedWidth(node.input(2));
  const int64_t turned = node.attr_or<int64_t>("rotary_embedding_dim", 0);
  const int64_t width = FixedWidth(x);
  if (turned != 0 ? turned != 2 * table_width
                  : width % (2 * table_width) != 0 || (has_heads && width != 2 * table_width))
    FailInvalid("its tables don't fit ", ToString(x->type));
  Value* heads = x;
  if (!has_heads)
    heads =
        WithHeadAxis(b, x, turned != 0 ? HeadCount(node, "num_heads") : width / table_width / 2);
  Value* places = PlacesFrom(b, node.input(1), SizeAlong(b, x, has_heads ? 2 : 1));
  Value* y = RotatedHeads(b, heads, b.Unsqueeze(places, {has_heads ? 1 : 2}), node.input(2),
                          node.input(3), node.flag("interleaved"));
  return b.Reshape(y, b.ShapeOf(x));
}

void RefuseGroupedModes(const NodeContext& node) {
  for (int64_t i = kFirstRefusedInput; i < node.input_count(); ++i)
    RefuseInput(node, i, absl::StrCat(i));
  if (node.Needs(3)) FailUnsupported("its output output_qk is not supported");
  if (node.flag("sliding_window_cache")) FailUnsupported("sliding_window_cache is not supported");
  if (node.attr_or<int64_t>("causal", 1) != 1) FailUnsupported("causal=0 is not supported");
  for (const char* name : {"k_quant_type", "v_quant_type"}) {
    if (node.attr_or<std::string>(name, "NONE") != "NONE")
      FailUnsupported("a quantized cache is not supported");
  }
}

// The queries, the keys and the values of this run, by heads.
std::array<Value*, 3> NewHeads(const NodeContext& node) {
  Builder& b = node.builder();
  const int64_t heads = HeadCount(node, "num_heads");
  const int64_t shared = HeadCount(node, "kv_num_heads");
  if (heads % shared != 0) FailInvalid("its num_heads is no multiple of its kv_num_heads");
  if (node.optional_input(kNewKeys) == nullptr && node.optional_input(kNewValues) == nullptr) {
    Value* all = SplitIntoHeads(b, node.input(kNewQueries), heads + 2 * shared);
    return {b.Slice(all, 1, 0, heads), b.Slice(all, 1, heads, heads + shared),
            b.Slice(all, 1, heads + shared, heads + 2 * shared)};
  }
  Value* queries = SplitIntoHeads(b, node.input(kNewQueries), heads);
  const auto like_queries = [&](Value* x) {
    return b.Refine(SplitIntoHeads(b, x, shared),
                    Dims{queries->dim(0), shared, queries->dim(2), queries->dim(3)});
  };
  return {queries, like_queries(node.input(kNewKeys)), like_queries(node.input(kNewValues))};
}

// Each sample gets the `filled` rows of its cache, then the new rows, then zeros. `slots` counts
// the rows of the result, and `filled` is [batch, 1, 1].
Value* UpdatedCache(Builder& b, Value* cache, Value* fresh, Value* filled, Value* slots) {
  Values parts = {fresh, b.Mul(b.Slice(fresh, 2, 0, 1), 0)};
  if (cache != nullptr) parts.insert(parts.begin(), cache);
  Value* all = b.Concat(parts, 2);
  Value* rows = SizeAlong(b, all, 2);
  Value* cached = cache != nullptr ? SizeAlong(b, cache, 2) : b.Scalar(DType::kInt64, 0);
  Value* chosen = b.Where(b.Less(slots, filled), slots,
                          b.Min(b.Add(b.Sub(slots, filled), cached), b.Sub(rows, 1)));
  Value* heads =
      b.Reshape(b.Iota(SizeBetween(b, all, 0, 2)), b.Concat({b.Sizes(all, {0, 1}), b.Vector({1})}));
  return b.Gather(b.Reshape(all, Ints{-1, FixedWidth(all)}), b.Add(b.Mul(heads, rows), chosen));
}

// A sink is one more score, whose share goes to no value.
Value* SoftmaxBesideSinks(const NodeContext& node, Value* scores) {
  Builder& b = node.builder();
  Value* sinks = InputShaped(node, kHeadSinks, {scores->dim(1)});
  if (sinks == nullptr && node.attr_or<int64_t>("smooth_softmax", 0) != 1)
    return b.Op("Softmax", {scores}, {{"axis", int64_t{3}}});
  sinks = sinks != nullptr ? Along(b, sinks, 1, 4) : b.Scalar(scores->dtype(), 0);
  Value* largest = b.Max(b.Reduce("ReduceMax", scores, {3}, true), sinks);
  Value* powers = b.Op("Exp", {b.Sub(scores, largest)});
  return b.Div(powers, b.Add(b.Reduce("ReduceSum", powers, {3}, true),
                             b.Op("Exp", {b.Sub(sinks, largest)})));
}

Values GroupQueryAttention(NodeContext& node) {
  Builder& b = node.builder();
  RefuseGroupedModes(node);
  auto [queries, keys, values] = NewHeads(node);
  const Dims cache_dims = {Dim(), keys->dim(1), Dim(), keys->dim(3)};
  Value* cached_keys = InputShaped(node, kCachedKeys, cache_dims);
  Value* cached_values = InputShaped(node, kCachedValues, cache_dims);
  if ((cached_keys == nullptr) != (cached_values == nullptr))
    FailInvalid("it needs both past keys and past values, or neither");
  Value* length = SizeAlong(b, queries, 2);
  Value* last = b.Int64(
      b.Reshape(node.input(kLastPlaces), b.Concat({b.Sizes(queries, {0}), b.Vector({1, 1})})));
  // In a first prompt, a sample may be shorter than the run.
  Value* filled = b.Max(b.Sub(b.Add(last, 1), length), 0);
  Value* places = b.Add(filled, b.Iota(length));

  if (node.flag("do_rotary")) {
    Value* given = InputShaped(node, kGivenPlaces, Dims(2));
    for (Value** x : {&queries, &keys}) {
      *x = RotatedHeads(b, *x, given != nullptr ? b.Unsqueeze(given, {1}) : places,
                        node.input(kCosineTable), node.input(kSineTable),
                        node.flag("rotary_interleaved"));
    }
  }
  Value* room = b.Int64(node.scalar_input(kTotalLength));
  if (cached_keys != nullptr) room = b.Max(room, SizeAlong(b, cached_keys, 2));
  Value* slots = b.Iota(room);
  keys = UpdatedCache(b, cached_keys, keys, filled, slots);
  values = UpdatedCache(b, cached_values, values, filled, slots);

  Value* products = AttentionScores(node, queries, keys);
  const double cap = node.attr_or("softcap", 0.0F);
  Value* scores = cap > 0 ? b.Mul(b.Op("Tanh", {b.Div(products, cap)}), cap) : products;
  if (Value* bias = InputShaped(node, kScoreBias, Dims(4))) {
    Value* missing = b.Sub(b.ShapeOf(slots), b.Sizes(bias, {3}));
    scores = b.Add(scores, PaddedFrom(b, bias, 3, b.Vector({0}), missing));
  }
  Value* distances = b.Sub(b.Unsqueeze(b.Min(places, last), {3}), slots);
  Value* attended = b.Binary("GreaterOrEqual", distances, 0);
  if (const auto window = node.attr_or<int64_t>("local_window_size", -1); window >= 0) {
    if (window == 0) FailInvalid("its local_window_size is 0");
    attended = b.And(attended, b.Less(distances, window));
  }
  scores = b.Add(scores, HidingBias(b, attended, b.Scalar(scores->dtype(), 0)));
  Value* weights = SoftmaxBesideSinks(node, b.Refine(scores, products->dims()));
  return {WeightedValues(b, weights, values), keys, values};
}

}  // namespace

void RegisterOnnxDecoderAttention(Registry& registry) {
  registry.Add("com.microsoft.RotaryEmbedding", MicrosoftRotaryEmbedding);
  registry.Limit("com.microsoft.RotaryEmbedding", "no scale or packed batches");
  registry.Add("com.microsoft.GroupQueryAttention", GroupQueryAttention);
  registry.Limit("com.microsoft.GroupQueryAttention",
                 "causal; no quantized or sliding cache, norms or output_qk");
  registry.ComputeHalvesInFloat32(
      {"com.microsoft.GroupQueryAttention", "com.microsoft.RotaryEmbedding"});
}

}  // namespace tf2onnx
