#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/axes.h"
#include "ir/pattern.h"
#include "optimizer/fusion/attention_scores.h"
#include "optimizer/fusion/heads.h"
#include "optimizer/fusion/passes.h"

namespace tf2onnx {
namespace {

// Turns [batch, heads, length, size] into the split shape, and back.
const Ints& SwappingHeads() {
  static const Ints perm = {0, 2, 1, 3};
  return perm;
}

// Returns x if `split` repeats each head of x, as grouped attention does. Otherwise null.
Value* BeforeRepeatingHeads(Builder& b, const Value* split) {
  using namespace pattern;
  // The heads may be repeated before or after they are moved in front of the length.
  const Node* transpose = MadeBy(split, "Transpose");
  const bool is_moved =
      transpose != nullptr && transpose->attributes.Get<Ints>("perm") == SwappingHeads();
  const Value* repeated = is_moved ? transpose->input(0) : split;
  const int64_t axis = is_moved ? 1 : 2;
  Value* x = nullptr;
  Value* axes = nullptr;
  const Node* spread = nullptr;
  const auto spreads = [&](std::string_view op) {
    return Op("Reshape", As(spread, Op(op, Op("Unsqueeze", Any(x), Any(axes)))))(repeated);
  };
  if (!(spreads("Tile") || spreads("Expand")) || ConstantInts(axes) != Ints{axis + 1} ||
      !x->has_rank() || x->rank() != 4 || !spread->output()->has_rank() ||
      spread->output()->rank() != 5) {
    return nullptr;
  }
  Dims others = spread->output()->dims();
  const Dim repeats = others[axis + 1];
  others.erase(others.begin() + axis + 1);
  Dims joined = x->dims();
  joined[axis] = joined[axis] * repeats;
  if (!SameDims(others, x->dims()) || !SameDims(joined, repeated->dims())) return nullptr;
  return is_moved ? b.Transpose(x, SwappingHeads()) : x;
}

// Queries, keys and values, in the split shape.
struct Projections {
  Value* queries;
  Value* keys;
  Value* values;

  int64_t heads() const { return queries->dim(2).value(); }
};

std::optional<Projections> SplitProjections(Builder& b, const Node& product, Value* values) {
  if (values->rank() == 3) {
    return Projections{b.Unsqueeze(product.input(0), {2}),
                       b.Unsqueeze(b.Transpose(product.input(1), {0, 2, 1}), {2}),
                       b.Unsqueeze(values, {2})};
  }
  if (values->rank() != 4) return std::nullopt;
  return Projections{b.Transpose(product.input(0), SwappingHeads()),
                     b.Transpose(product.input(1), {0, 3, 1, 2}),
                     b.Transpose(values, SwappingHeads())};
}

void ShareRepeatedHeads(Builder& b, Projections& all) {
  Value* keys = BeforeRepeatingHeads(b, all.keys);
  Value* values = BeforeRepeatingHeads(b, all.values);
  if (keys == nullptr || values == nullptr || !HasSplitHeads(keys) || !HasSplitHeads(values) ||
      !keys->dim(2).SameAs(values->dim(2))) {
    return;
  }
  all.keys = keys;
  all.values = values;
}

// MatMul broadcasts a batch of 1, as when beams share one memory. Attention does not.
void GiveOneBatch(Builder& b, Values& operands) {
  const auto spread = [&](size_t which, size_t like) {
    Value*& x = operands[which];
    if (x->dim(0).SameAs(operands[like]->dim(0)) || operands[like]->dim(0).Is(1)) return;
    x = b.Expand(x, b.Concat({b.Sizes(operands[like], {0}), b.Vector(Ints(x->rank() - 1, 1))}));
  };
  const bool values_follow_keys = operands[1]->dim(0).SameAs(operands[2]->dim(0));
  spread(0, 1);
  if (!values_follow_keys) spread(0, 2);
  spread(1, 0);
  spread(2, 0);
}

// Gives a mask or a bias the axes [batch, heads, queries, keys].
Value* WithScoreAxes(Builder& b, Value* x, int64_t scores_rank) {
  if (scores_rank == 3 && x->rank() == 3) return b.Unsqueeze(x, {1});
  return b.Unsqueeze(x, Iota(0, 4 - x->rank()));
}

// One float tensor for the biases and the mask, or null. A bool mask would not do: runtimes differ
// in what they give for a row that sees no key.
Value* AdditiveMask(Builder& b, const AttentionScores& scores, Value* queries, Value* keys) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  const int64_t rank = scores.product->output()->rank();
  Value* sum = nullptr;
  for (Value* bias : scores.biases) {
    Value* term = WithScoreAxes(b, bias, rank);
    sum = sum != nullptr ? b.Add(sum, term) : term;
  }
  if (scores.mask != nullptr) {
    sum = b.Where(WithScoreAxes(b, scores.mask, rank),
                  sum != nullptr ? sum : b.Scalar(DType::kFloat32, 0), scores.hidden);
  }
  // ONNX Runtime 1.32 gives zeros for a row whose mask is all the lowest float.
  if (!scores.biases.empty())
    sum = b.Where(b.Equal(sum, kLowest), std::nextafter(kLowest, 0.F), sum);
  // ONNX Runtime does not broadcast the last two axes.
  const int64_t length = queries->rank() - 2;
  if (sum == nullptr ||
      (sum->dim(2).SameAs(queries->dim(length)) && sum->dim(3).SameAs(keys->dim(length)))) {
    return sum;
  }
  return b.Expand(sum, b.Concat({b.Sizes(queries, {length}), b.Sizes(keys, {length})}));
}

// `y` has its heads joined, or in front of the length.
Value* WithBlindRows(Builder& b, Value* y, const AttentionScores& scores) {
  if (!scores.blind_result) return y;
  Value* mask = WithScoreAxes(b, scores.mask, scores.product->output()->rank());
  Value* sees = b.Reduce("ReduceMax", b.Cast(mask, DType::kUInt8), {3}, true);
  if (y->rank() == 3) sees = b.Squeeze(sees, {1});
  return b.Where(b.Cast(sees, DType::kBool), y, *scores.blind_result);
}

// Whether the mask or bias `x` can't be seen to enlarge the scores.
bool FitsScores(const Value* x, const Value* scores) {
  if (!x->has_rank() || x->rank() > scores->rank()) return false;
  for (int64_t axis = -x->rank(); axis < 0; ++axis) {
    if (scores->dim(axis).Is(1) && !x->dim(axis).Is(1)) return false;
  }
  return true;
}

Value* BuildAttention(Builder& b, const AttentionScores& scores, const Projections& all,
                      bool may_join_heads) {
  const int64_t rank = scores.product->output()->rank();
  const bool has_mask_for_each_head =
      scores.blind_result && !WithScoreAxes(b, scores.mask, rank)->dim(1).Is(1);
  const bool joins_heads =
      rank == 3 ||
      (may_join_heads && MadeBy(all.queries, "Transpose") == nullptr && !has_mask_for_each_head);
  Values inputs = {all.queries, all.keys, all.values};
  for (Value*& x : inputs)
    x = joins_heads ? WithHeadsJoined(b, x) : b.Transpose(x, SwappingHeads());
  GiveOneBatch(b, inputs);
  if (Value* mask = AdditiveMask(b, scores, inputs[0], inputs[1])) inputs.push_back(mask);

  Attributes attributes = {{"scale", static_cast<float>(scores.scale)}};
  Dims dims = inputs[0]->dims();
  dims.back() = all.values->dim(3) * (joins_heads ? all.heads() : 1);
  if (joins_heads) {
    attributes.Set("q_num_heads", all.heads());
    attributes.Set("kv_num_heads", all.keys->dim(2).value());
  }
  Value* y = b.Raw("Attention", inputs, attributes, {{DType::kFloat32, dims}})->output();
  y = b.Refine(WithBlindRows(b, y, scores), dims);
  if (rank == 3 || !joins_heads) return y;
  return b.Transpose(WithHeadsSplit(b, y, all.heads()), SwappingHeads());
}

Value* AsAttention(Builder& b, const Node& node, const Target& target, WhyNot& why_not) {
  if (node.op != "MatMul") return nullptr;
  const std::optional<AttentionScores> scores = MatchAttentionScores(b, node.input(0), why_not);
  if (!scores) return nullptr;
  if (target.opset < 23 || target.opset > 24)
    return why_not("ONNX Runtime has Attention at opsets 23 and 24");
  if (node.output()->dtype() != DType::kFloat32) return why_not("the attention is not float32");

  Value* values = node.input(1);
  const Value* product = scores->product->output();
  const auto has_like_rank = [&](const Value* x) {
    return x->has_rank() && x->rank() == node.input(0)->rank();
  };
  if (!std::ranges::all_of(scores->product->inputs(), has_like_rank) || !has_like_rank(values))
    return why_not("the queries, keys and values differ in rank");
  std::optional<Projections> all = SplitProjections(b, *scores->product, values);
  if (!all) return why_not("the scores have ", values->rank(), " axes");
  for (const Value* x : {all->queries, all->keys, all->values}) {
    if (!HasSplitHeads(x)) return why_not("the number or the size of the heads is not fixed");
    if (!x->dim(2).Is(all->heads())) return why_not("a MatMul broadcasts the heads");
  }
  const auto fits = [&](const Value* x) { return x == nullptr || FitsScores(x, product); };
  if (!fits(scores->mask) || !std::ranges::all_of(scores->biases, fits))
    return why_not("the mask may be larger than the scores");
  const bool may_join_heads = !target.Has(Quirk::kAttentionNeedsHeadAxis);
  if (!may_join_heads && values->rank() == 3) return why_not("there is no axis for the heads");
  ShareRepeatedHeads(b, *all);
  return BuildAttention(b, *scores, *all, may_join_heads);
}

}  // namespace

bool FuseAttention(Graph& graph, const Target& target, const Log& log) {
  return FuseAndTidy(graph, "fuse-attention", log,
                     [&](Builder& b, const Node& node, WhyNot& why_not) {
                       return AsAttention(b, node, target, why_not);
                     });
}

}  // namespace tf2onnx
