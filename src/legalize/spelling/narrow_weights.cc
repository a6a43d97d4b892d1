// Weights stay narrow where they are cut or rearranged: that is done to their levels, and the
// Dequantize follows it.
#include <algorithm>
#include <array>

#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/spelling/rules.h"
#include "onnx_ops/level_arithmetic.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

// The Dequantize of constant bytes with constant parameters that makes `value`, or null.
const Node* ByteWeights(const Value* value) {
  const Node* weights = NarrowWeights(value);
  const bool fits = weights != nullptr && SizeOf(weights->input(0)->dtype()) == 1 &&
                    std::ranges::all_of(weights->inputs(), &Value::constant) &&
                    SameDims(weights->input(0)->dims(), value->dims());
  return fits ? weights : nullptr;
}

// `cut` gives `count` parts of the levels or of a parameter, whose axes of size 1 broadcast.
Values CutAlike(Builder& b, const Node& weights, int64_t count,
                const std::function<Values(Value*, bool is_levels)>& cut) {
  const int64_t rank = weights.output()->rank();
  std::array<Values, 3> parts = {cut(weights.input(0), true)};
  for (const int i : {1, 2}) {
    Value* parameter = weights.input(i);
    parts[i] = ConstantScalar(parameter)
                   ? Values(count, b.Reshape(parameter, Ints{}))
                   : cut(b.Unsqueeze(parameter, Iota(0, rank - parameter->rank())), false);
  }
  Values results;
  for (int64_t i = 0; i < count; ++i) {
    results.push_back(
        b.Op("Dequantize", {parts[0][i], parts[1][i], parts[2][i]}, weights.attributes));
  }
  return results;
}

int64_t CutAxis(const Node& node) {
  return NormalizeAxis(node.attributes.GetOr<int64_t>("axis", 0), node.input(0)->rank());
}

Value* GatheredWeights(Builder& b, const Node& weights, Value* indices, int64_t axis) {
  return CutAlike(b, weights, 1, [&](Value* x, bool is_levels) -> Values {
    if (is_levels || !x->dim(axis).Is(1)) return {b.Gather(x, indices, axis)};
    return {b.Unsqueeze(b.Squeeze(x, {axis}), Iota(axis, axis + indices->rank()))};
  })[0];
}

// Rows of a table that is quantized in blocks.
Value* GatheredBlocks(Builder& b, const Node& gather) {
  const Node* reshape = MadeBy(gather.input(0), "Reshape");
  const Node* weights = reshape != nullptr ? ByteWeights(reshape->input(0)) : nullptr;
  const Value* table = gather.input(0);
  if (weights == nullptr || !StaticSizes(table->type.shape) || CutAxis(gather) != 0 ||
      weights->output()->rank() == 0 || !weights->output()->dim(0).SameAs(table->dim(0))) {
    return nullptr;
  }
  Value* indices = gather.input(1);
  Value* shape = b.Concat({b.ShapeOf(indices), b.Sizes(gather.input(0), Iota(1, table->rank()))});
  return b.Reshape(GatheredWeights(b, *weights, indices, 0), shape);
}

Values SlicedWeights(Builder& b, const Node& weights, const Node& slice) {
  const std::optional<Ints> axes = ConstantInts(slice.optional_input(3));
  if (!axes) return {};
  return CutAlike(b, weights, 1, [&](Value* x, bool is_levels) -> Values {
    if (is_levels)
      return {b.Slice(x, slice.input(1), slice.input(2), *axes, slice.optional_input(4))};
    for (int64_t i = 0; i < std::ssize(*axes); ++i) {
      const auto own = [&](int64_t input) {
        Value* all = slice.optional_input(input);
        return all != nullptr ? b.Slice(all, 0, i, i + 1) : nullptr;
      };
      if (!x->dim((*axes)[i]).Is(1)) x = b.Slice(x, own(1), own(2), {(*axes)[i]}, own(4));
    }
    return {x};
  });
}

Values SplitWeights(Builder& b, const Node& weights, const Node& split) {
  const int64_t count = split.output_count();
  return CutAlike(b, weights, count, [&](Value* x, bool is_levels) {
    if (!is_levels && x->dim(CutAxis(split)).Is(1)) return Values(count, x);
    return b.MultiOp("Split", {x, split.optional_input(1)}, split.attributes, count);
  });
}

Values OnLevels(Builder& b, const Node& node) {
  // Levels of 32 bits, as a bias has them, are no narrower than floats.
  if (NarrowWeights(node.output(0)) != nullptr && SizeOf(node.input(0)->dtype()) > 2)
    return {DequantizeByArithmetic(b, node.input(0), node.input(1), node.input(2))};
  if (MovesElements(node.op)) return OneOrNone(MoveLevels(b, node));
  if (!IsOneOf(node.op, {"Gather", "Slice", "Split"}) || !node.output(0)->has_rank()) return {};
  const Node* weights = ByteWeights(node.input(0));
  if (node.op == "Gather") {
    return OneOrNone(weights != nullptr ? GatheredWeights(b, *weights, node.input(1), CutAxis(node))
                                        : GatheredBlocks(b, node));
  }
  if (weights == nullptr) return {};
  return node.op == "Slice" ? SlicedWeights(b, *weights, node) : SplitWeights(b, *weights, node);
}

Value* SpellQuantize(const Spelling& s) {
  return QuantizeByArithmetic(s.b, s.input(0), s.input(1), s.input(2));
}

// The Builder does not fold an emitted Cast, so the weights stay narrow.
Value* SpellDequantize(const Spelling& s) {
  const auto widened = [&](Value* x) {
    const Tensor* weights = x->constant();
    if (weights == nullptr || weights->size() < kFewestNarrowWeights) return x;
    return Emit(s.b, "Cast", {x}, {s.type().dtype, x->type.shape});
  };
  Value* zero = s.input(2);
  const bool has_blocks = zero->constant() != nullptr && !zero->constant()->is_small();
  return DequantizeByArithmetic(s.b, widened(s.input(0)), s.input(1),
                                has_blocks ? widened(zero) : zero);
}

}  // namespace

bool KeepWeightsNarrow(Graph& graph) { return RewriteNodes(graph, OnLevels); }

void AddLevelRules(SpellingRules& rules) {
  rules.insert({{"Dequantize", SpellDequantize}, {"Quantize", SpellQuantize}});
}

}  // namespace tf2onnx
