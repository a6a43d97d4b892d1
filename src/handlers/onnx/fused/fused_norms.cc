// Normalizations, with the sums in front of them.
#include "handlers/onnx/fused/operands.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

Value* NormOfLastAxis(const NodeContext& node, std::string_view op, Value* x, Value* gain,
                      Value* shift) {
  for (const Value* vector : {gain, shift}) {
    if (vector != nullptr && !Compatible(vector->type.shape, Dims{x->dim(-1)}))
      FailInvalid("its weights ", ToString(vector->type), " don't fit ", ToString(x->type));
  }
  return PlainOp(node, op, {x, gain, shift}, {{"epsilon", node.attr_or("epsilon", 1e-12F)}});
}

Values SimplifiedLayerNormalization(NodeContext& node) {
  const Values results =
      node.LowerAs(Dialect::kOnnx, "RMSNormalization", node.inputs(), node.source().attributes);
  return {results[0], results[2]};
}

Values SkipLayerNormalization(NodeContext& node) {
  Builder& b = node.builder();
  if (node.Needs(1) || node.Needs(2))
    FailUnsupported("its mean and deviation, which serve training, are not supported");
  const bool centers = node.op() == "com.microsoft.SkipLayerNormalization";
  Value* x = node.input(0);
  if (x->rank() < 2) FailInvalid("it needs 2 axes or 3");
  // The bias goes first, so that it can join the dense layer above.
  Value* sum = b.Add(WithLastAxisBias(b, x, node.optional_input(centers ? 4 : 3)), node.input(1));
  sum = b.Refine(sum, x->dims());
  return {NormOfLastAxis(node, centers ? "LayerNormalization" : "RMSNormalization", sum,
                         node.input(2), centers ? node.optional_input(3) : nullptr),
          nullptr, nullptr, sum};
}

enum EmbeddingInput : uint8_t {
  kWordIds,
  kSegmentIds,
  kWordTable,
  kPositionTable,
  kSegmentTable,
  kEmbeddingGain,
  kEmbeddingShift,
  kTokenMask,
  kPositionIds
};

Values EmbedLayerNormalization(NodeContext& node) {
  Builder& b = node.builder();
  const bool is_quantized = node.op() == "com.microsoft.QEmbedLayerNormalization";
  // The scales of the five weights follow the mask, and their zero points follow those.
  const auto real = [&](Value* x, EmbeddingInput weights) {
    if (!is_quantized) return x;
    const int64_t scale = kTokenMask + 1 + weights - kWordTable;
    return RealNumbers(node, x, node.scalar_input(scale), node.scalar_input(scale + 5));
  };
  Value* words = node.input_of_rank(kWordIds, 2);
  const Dim width = node.input_of_rank(kWordTable, 2)->dim(1);
  const auto rows = [&](EmbeddingInput table, Value* ids) {
    return real(b.Gather(InputShaped(node, table, {Dim(), width}), ids), table);
  };
  Value* places = is_quantized ? nullptr : InputShaped(node, kPositionIds, {Dim(), words->dim(1)});
  if (places == nullptr) places = b.Iota(SizeAlong(b, words, 1));
  Value* sum = b.Add(rows(kWordTable, words), rows(kPositionTable, places));
  if (Value* segments = InputShaped(node, kSegmentIds, words->dims())) {
    if (node.optional_input(kSegmentTable) == nullptr) FailInvalid("its segments have no table");
    sum = b.Add(sum, rows(kSegmentTable, segments));
  }
  Value* mask = InputShaped(node, kTokenMask, words->dims());
  Value* lengths = mask != nullptr
                       ? b.Reduce("ReduceSum", b.Cast(b.Equal(mask, 1), DType::kInt32), {1}, false)
                       : b.Expand(b.Scalar(DType::kInt32, 0), b.Sizes(words, {0}));
  return {NormOfLastAxis(node, "LayerNormalization", sum,
                         real(node.input(kEmbeddingGain), kEmbeddingGain),
                         real(node.input(kEmbeddingShift), kEmbeddingShift)),
          lengths, sum};
}

Value* ActivatedGroupNorm(const NodeContext& node, Value* image) {
  Builder& b = node.builder();
  const int64_t activation = node.attr<int64_t>("activation");
  if (activation != 0 && activation != 1) FailInvalid("its activation is ", activation);
  const bool are_last = node.attr_or<int64_t>("channels_last", 1) != 0;
  Value* y = WithChannelsFirst(b, image, are_last, [&](Value* x) {
    return PlainOp(node, "GroupNormalization",
                   {x, InputShaped(node, 1, {x->dim(1)}), InputShaped(node, 2, {x->dim(1)})},
                   {{"num_groups", node.attr<int64_t>("groups")},
                    {"epsilon", node.attr_or("epsilon", 1e-5F)}});
  });
  return activation == 1 ? b.Mul(y, PlainOp(node, "Sigmoid", {y})) : y;
}

Value* MicrosoftGroupNorm(NodeContext& node) {
  return ActivatedGroupNorm(node, node.input_of_rank(0, 4));
}

Values SkipGroupNorm(NodeContext& node) {
  Builder& b = node.builder();
  if (node.attr_or<int64_t>("channels_last", 1) == 0)
    FailUnsupported("channels_last=0 is not supported");
  Value* x = node.input_of_rank(0, 4);
  Value* skip =
      node.input(3)->rank() == 2 ? b.Unsqueeze(node.input(3), {1, 2}) : node.input_of_rank(3, 4);
  Value* sum = b.Refine(b.Add(WithLastAxisBias(b, x, node.optional_input(4)), skip), x->dims());
  return {ActivatedGroupNorm(node, sum), sum};
}

}  // namespace

void RegisterOnnxFusedNorms(Registry& registry) {
  registry.Add("SimplifiedLayerNormalization", SimplifiedLayerNormalization);
  const OpNames skips = {"com.microsoft.SkipLayerNormalization",
                         "com.microsoft.SkipSimplifiedLayerNormalization"};
  registry.Add(skips, SkipLayerNormalization);
  registry.Limit(skips, "no mean or deviation as outputs");
  registry.Add({"com.microsoft.EmbedLayerNormalization", "com.microsoft.QEmbedLayerNormalization"},
               EmbedLayerNormalization);
  registry.Add("com.microsoft.GroupNorm", MicrosoftGroupNorm);
  registry.Add("com.microsoft.SkipGroupNorm", SkipGroupNorm);
  registry.Limit("com.microsoft.SkipGroupNorm", "only channels-last");
}

}  // namespace tf2onnx
