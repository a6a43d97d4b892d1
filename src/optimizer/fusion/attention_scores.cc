#include "optimizer/fusion/attention_scores.h"

#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/match.h"
#include "optimizer/algebra/algebra.h"

namespace tf2onnx {
namespace {

// A mask that is filled with this or less leaves no weight to a hidden key.
constexpr double kHighestFill = -1e9;

// Adding a score to this, or to less, does not change it.
constexpr double kAbsorbingFill = -1e20;

bool IsSmallConstant(const Value* bias) {
  const auto is_small = [](double number) { return std::abs(number) < 1e6; };
  return bias->constant() != nullptr &&
         std::ranges::all_of(bias->constant()->ToDoubles(), is_small);
}

// tf.nn.dot_product_attention also takes the scores' shape, to make a mask of it.
bool IsReadOnce(const Value* value) {
  return std::ranges::count_if(value->uses(),
                               [](const Use& use) { return use.node->op != "Shape"; }) == 1;
}

// A Where that replaces some elements of `kept` with one number.
struct Masking {
  Value* condition;
  bool keeps_if_true;
  Value* kept;
  double fill;
};

std::optional<Masking> MatchMasking(const Value* value) {
  const Node* where = MadeBy(value, "Where");
  if (where == nullptr) return std::nullopt;
  for (const int side : {1, 2}) {
    const Value* other = where->input(3 - side);
    const std::optional<double> fill = ConstantScalar(other);
    if (fill && IsReadOnce(where->input(side)))
      return Masking{where->input(0), side == 1, where->input(side), *fill};
  }
  return std::nullopt;
}

// Drops an And with a tensor of the scores' shape that is all true.
Value* WithoutAllTrue(Value* mask, const Value* scores) {
  const Node* both = MadeBy(mask, "And");
  for (int side = 0; both != nullptr && side < 2; ++side) {
    const Value* ones = both->input(side);
    const Node* filled = MadeBy(ones, "Expand");
    if (filled != nullptr && ConstantScalar(filled->input(0)) == 1 && ones->has_rank() &&
        scores->has_rank() && SameDims(ones->dims(), scores->dims())) {
      return both->input(1 - side);
    }
  }
  return mask;
}

// Matches scale * product + biases. On a mismatch, `scores` is unchanged.
bool MatchBiased(Value* value, int steps_left, AttentionScores& scores) {
  if (!IsReadOnce(value)) return false;
  if (const Node* add = MadeBy(value, "Add"); add != nullptr && steps_left > 0) {
    for (const int side : {0, 1}) {
      if (!MatchBiased(add->input(side), steps_left - 1, scores)) continue;
      scores.biases.push_back(add->input(1 - side));
      return true;
    }
  }
  const Product scaled = AsProduct(value);
  if (scaled.factors.size() != 1 || !scaled.divisors.empty()) return false;
  const Node* product = MadeBy(scaled.factors[0], "MatMul");
  if (product == nullptr || !IsReadOnce(product->output())) return false;
  scores.product = product;
  scores.scale = scaled.coefficient;
  return true;
}

}  // namespace

std::optional<AttentionScores> MatchAttentionScores(Builder& b, Value* weights, WhyNot& why_not) {
  const std::optional<Masking> after = MatchMasking(weights);
  const Node* softmax = MadeBy(after ? after->kept : weights, "Softmax");
  if (softmax == nullptr || !weights->has_rank() || !softmax->output()->has_rank())
    return std::nullopt;
  const std::optional<Masking> before = MatchMasking(softmax->input(0));
  AttentionScores scores;
  constexpr int kMostBiases = 2;
  if (!MatchBiased(before ? before->kept : softmax->input(0), kMostBiases, scores))
    return std::nullopt;

  const auto refuse = [&](const auto&... reason) {
    why_not(reason...);
    return std::nullopt;
  };
  const int64_t rank = softmax->output()->rank();
  if (NormalizeAxis(softmax->attributes.GetOr<int64_t>("axis", -1), rank) != rank - 1)
    return refuse("the Softmax is not over the keys");
  if (weights->uses().size() != 1 || !IsReadOnce(softmax->input(0)))
    return refuse("the attention's scores are also used elsewhere");
  if (!(scores.scale > 0 && std::isnormal(static_cast<float>(scores.scale))))
    return refuse("the scores are scaled by ", scores.scale);
  if (before && !(before->fill <= kHighestFill))
    return refuse("the mask fills in ", before->fill, ", which may leave weight to a hidden key");
  if (after && !(before && after->condition == before->condition && after->fill == 0 &&
                 after->keeps_if_true == before->keeps_if_true)) {
    return refuse("the masks before and after the Softmax differ");
  }
  if (!before) return scores;
  // A bias may be a second mask. It then matters how the two rank against each other.
  if (!std::ranges::all_of(scores.biases, IsSmallConstant)) {
    if (after || before->fill > kAbsorbingFill)
      return refuse("a bias may outweigh the mask's ", before->fill);
    scores.hidden = before->fill;
  }
  scores.mask = before->keeps_if_true ? WithoutAllTrue(before->condition, before->kept)
                                      : b.Not(before->condition);
  if (std::isinf(before->fill)) scores.blind_result = NAN;
  if (after) scores.blind_result = 0;
  return scores;
}

}  // namespace tf2onnx
