// The attention ops of BERT, GPT-2 and Whisper, which take a mask of the keys.
#include <algorithm>

#include "handlers/onnx/fused/heads.h"
#include "handlers/onnx/fused/integer_products.h"
#include "handlers/onnx/fused/operands.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// By heads. The last four may be null.
struct AttentionOperands {
  Value* queries;
  Value* keys;
  Value* values;
  Value* past_keys = nullptr;
  Value* past_values = nullptr;
  Value* mask = nullptr;
  Value* score_bias = nullptr;
};

// A mask has a flag for each key, or for each query and key. Or it lists where the keys of each
// sample end, and then perhaps where they start.
Value* UnmaskedKeys(Builder& b, Value* mask, Value* scores) {
  if (mask->rank() == 2) return b.Unsqueeze(b.Less(0, mask), {1, 2});
  if (mask->rank() == 3) return b.Unsqueeze(b.Less(0, mask), {1});
  if (mask->rank() != 1) FailUnsupported("a mask with ", mask->rank(), " axes is not supported");
  Value* places = b.Cast(b.Iota(SizeAlong(b, scores, 3)), DType::kInt32);
  if (mask->dim(0).SameAs(scores->dim(0))) return b.Less(places, Along(b, mask, 0, 4));
  Value* batch = b.Sizes(scores, {0});
  Value* twice = b.Mul(batch, 2);
  Value* ends = b.Slice(mask, b.Vector({0}), batch, {0});
  Value* starts = b.Mul(b.Slice(b.Concat({mask, mask}), batch, twice, {0}),
                        b.Cast(b.Equal(b.ShapeOf(mask), twice), DType::kInt32));
  return b.And(b.Less(places, Along(b, ends, 0, 4)),
               b.Binary("GreaterOrEqual", places, Along(b, starts, 0, 4)));
}

// Gives the result, and the keys and the values with their past.
Values MaskedAttention(const NodeContext& node, const AttentionOperands& in) {
  Builder& b = node.builder();
  const auto with_past = [&](Value* past, Value* x) {
    return past != nullptr ? b.Concat({past, x}, 2) : x;
  };
  Value* keys = with_past(in.past_keys, in.keys);
  Value* values = with_past(in.past_values, in.values);
  Value* products = AttentionScores(node, in.queries, keys);
  Value* bias = b.Scalar(products->dtype(), 0);
  if (in.mask != nullptr)
    bias = b.Where(UnmaskedKeys(b, in.mask, products), bias,
                   node.attr_or("mask_filter_value", -10000.0F));
  const bool is_causal = node.flag("unidirectional") && !in.queries->dim(2).Is(1);
  if (is_causal) {
    Value* length = SizeAlong(b, in.queries, 2);
    Value* reach =
        in.past_keys != nullptr ? SizeAlong(b, in.past_keys, 2) : b.Scalar(DType::kInt64, 0);
    // A single query sees all keys.
    if (!in.queries->dim(2).SameAs(in.keys->dim(2)))
      reach = b.Where(b.Equal(length, 1), SizeAlong(b, keys, 2), reach);
    Value* last = b.Unsqueeze(b.Add(b.Iota(length), reach), {1});
    bias = HidingBias(b, b.Binary("LessOrEqual", b.Iota(SizeAlong(b, keys, 2)), last), bias);
  }
  Value* scores = in.score_bias != nullptr ? b.Add(products, in.score_bias) : products;
  if (is_causal || in.mask != nullptr) scores = b.Add(scores, bias);
  Value* weights = b.Op("Softmax", {b.Refine(scores, products->dims())}, {{"axis", int64_t{3}}});
  return {WeightedValues(b, weights, values), keys, values};
}

// `packed` has the queries, the keys and the values side by side. `past` stacks keys and values.
Values PackedAttention(const NodeContext& node, Value* packed, Value* mask, Value* past,
                       Value* score_bias) {
  Builder& b = node.builder();
  for (const char* name : {"do_rotary", "past_present_share_buffer"}) {
    if (node.flag(name)) FailUnsupported(name, " is not supported");
  }
  const int64_t heads = HeadCount(node, "num_heads");
  const int64_t total = FixedWidth(packed);
  Ints widths = node.attr_or("qkv_hidden_sizes", Ints());
  if (widths.empty()) widths.assign(3, total / 3);
  if (widths.size() != 3 || std::ranges::min(widths) < 1 || std::ranges::max(widths) > total ||
      widths[0] != widths[1] || widths[0] + widths[1] + widths[2] != total)
    FailInvalid("its ", total, " channels can't be split into ", ToString(widths));
  const auto part = [&](int64_t i) {
    return SplitIntoHeads(b, b.Slice(packed, 2, i * widths[0], i * widths[0] + widths[i]), heads);
  };
  AttentionOperands in = {part(0), part(1), part(2)};
  in.mask = mask;
  in.score_bias = score_bias;
  if (past != nullptr) {
    if (!Compatible(past->type.shape, Dims{2, Dim(), heads, Dim(), widths[0] / heads}))
      FailInvalid("its past is ", ToString(past->type));
    // Not a Slice, which LiteRT can't take from an empty past.
    const Values halves = b.MultiOp("Split", {past, b.Vector({1, 1})}, {{"axis", int64_t{0}}}, 2);
    in.past_keys = b.Squeeze(halves[0], {0});
    in.past_values = b.Squeeze(halves[1], {0});
  }
  const Values results = MaskedAttention(node, in);
  if (!node.Needs(1)) return {results[0]};
  return {results[0], b.Concat({b.Unsqueeze(results[1], {0}), b.Unsqueeze(results[2], {0})})};
}

Values MicrosoftAttention(NodeContext& node) {
  RefuseInput(node, 6, "past_sequence_length");
  Value* product = PlainOp(node, "MatMul", {node.input_of_rank(0, 3), node.input_of_rank(1, 2)});
  return PackedAttention(node, WithLastAxisBias(node.builder(), product, node.optional_input(2)),
                         node.optional_input(3), node.optional_input(4),
                         InputShaped(node, 5, Dims(4)));
}

Values QAttention(NodeContext& node) {
  Builder& b = node.builder();
  Value* sums = ProductOfLevels(node, node.input_of_rank(0, 3), node.optional_input(6),
                                node.input_of_rank(1, 2), node.optional_input(7));
  Value* packed = ScaledSums(b, sums, node.scalar_input(3), node.input(4), node.input(2));
  Value* past = node.optional_input(8);
  Values results =
      PackedAttention(node, packed, node.optional_input(5),
                      past != nullptr ? b.Cast(past, sums->dtype()) : nullptr, nullptr);
  for (Value*& result : results) result = b.Cast(result, node.input(2)->dtype());
  return results;
}

// Takes one of the tensors that lie side by side in [batch, length, heads, count, size].
Value* UnpackedHeads(Builder& b, Value* packed, int64_t heads, int64_t count, int64_t index) {
  if (!Compatible(packed->type.shape, Dims{Dim(), Dim(), heads, count, Dim()}))
    FailInvalid("its packed input is ", ToString(packed->type));
  const int64_t size = FixedWidth(packed);
  Value* x =
      b.Reshape(packed, b.Concat({b.Sizes(packed, {0, 1}), b.Vector({heads, count * size})}));
  return b.Transpose(b.Slice(x, 3, index * size, (index + 1) * size), {0, 2, 1, 3});
}

AttentionOperands ProjectedHeads(const NodeContext& node, int64_t heads) {
  Builder& b = node.builder();
  Value* queries = node.input(0);
  if (node.optional_input(1) == nullptr) {
    RefuseInput(node, 2, "value beside packed queries");
    RefuseInput(node, 3, "bias beside packed queries");
    return {UnpackedHeads(b, queries, heads, 3, 0), UnpackedHeads(b, queries, heads, 3, 1),
            UnpackedHeads(b, queries, heads, 3, 2)};
  }
  Value* keys = node.input(1);
  if (node.optional_input(2) == nullptr) {
    RefuseInput(node, 3, "bias beside packed keys");
    return {SplitIntoHeads(b, queries, heads), UnpackedHeads(b, keys, heads, 2, 0),
            UnpackedHeads(b, keys, heads, 2, 1)};
  }
  const int64_t width = FixedWidth(queries);
  const auto part = [&](int64_t i) {
    Value* x = node.input(i);
    // Keys and values by heads come from a cache, and have their bias already.
    if (i > 0 && x->rank() == 4) return b.RefineAxis(x, 1, heads);
    if (Value* bias = InputShaped(node, 3, Dims(1)))
      x = WithLastAxisBias(b, x, b.Slice(bias, 0, i * width, i * width + FixedWidth(x)));
    return SplitIntoHeads(b, x, heads);
  };
  return {part(0), part(1), part(2)};
}

Values MultiHeadAttention(NodeContext& node) {
  RefuseInput(node, 8, "past_sequence_length");
  RefuseInput(node, 9, "cache_indirection");
  if (node.Needs(3)) FailUnsupported("its output qk is not supported");
  const int64_t heads = HeadCount(node, "num_heads");
  AttentionOperands in = ProjectedHeads(node, heads);
  in.mask = node.optional_input(4);
  in.score_bias = InputShaped(node, 5, Dims(4));
  in.past_keys = InputShaped(node, 6, {Dim(), heads, Dim(), Dim()});
  in.past_values = InputShaped(node, 7, {Dim(), heads, Dim(), Dim()});
  if ((in.past_keys == nullptr) != (in.past_values == nullptr))
    FailInvalid("it needs both past keys and past values, or neither");
  return MaskedAttention(node, in);
}

}  // namespace

void RegisterOnnxMaskedAttention(Registry& registry) {
  registry.Add("com.microsoft.Attention", MicrosoftAttention);
  registry.Add("com.microsoft.QAttention", QAttention);
  registry.Limit({"com.microsoft.Attention", "com.microsoft.QAttention"},
                 "no do_rotary, shared buffer or mask of 4 axes");
  registry.Add("com.microsoft.MultiHeadAttention", MultiHeadAttention);
  registry.Limit("com.microsoft.MultiHeadAttention",
                 "no shared buffer, cache_indirection or qk; no bias beside packed inputs");
  registry.ComputeHalvesInFloat32({"com.microsoft.Attention", "com.microsoft.MultiHeadAttention"});
}

}  // namespace tf2onnx
