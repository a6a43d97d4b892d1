#include "optimizer/fusion/layer_norm_spellings.h"

#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/match.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/algebra/reshaping.h"
#include "optimizer/fusion/rectifiers.h"

namespace tf2onnx {
namespace {

struct Statistic {
  Value* x = nullptr;
  // The first of the axes that it is taken over.
  int64_t axis = 0;
  bool operator==(const Statistic&) const = default;
};

std::optional<Statistic> MatchMean(const Value* value) {
  const Node* mean = MadeBy(value, "ReduceMean");
  if (mean == nullptr || mean->attributes.GetOr<int64_t>("keepdims", 1) == 0) return std::nullopt;
  Value* x = mean->input(0);
  const std::optional<Ints> axes = ConstantInts(mean->optional_input(1));
  if (!axes || axes->empty() || !x->has_rank()) return std::nullopt;
  const int64_t first = x->rank() - std::ssize(*axes);
  if (NormalizeAxes(*axes, x->rank()) != Iota(first, x->rank())) return std::nullopt;
  return Statistic{x, first};
}

std::optional<Statistic> MatchCentered(const Value* value) {
  const Node* sub = MadeBy(value, "Sub");
  const std::optional<Statistic> mean = sub != nullptr ? MatchMean(sub->input(1)) : std::nullopt;
  return mean && mean->x == sub->input(0) ? mean : std::nullopt;
}

// The mean of the squared deviations, or the mean of the squares less the squared mean.
std::optional<Statistic> MatchVariance(const Value* value) {
  if (const Value* floored = Rectified(value)) value = floored;
  const Node* sub = MadeBy(value, "Sub");
  const std::optional<Statistic> outer = MatchMean(sub != nullptr ? sub->input(0) : value);
  if (!outer) return std::nullopt;
  const Value* squared = SquaredValue(outer->x);
  const std::optional<Statistic> inner =
      sub != nullptr ? MatchMean(SquaredValue(sub->input(1))) : MatchCentered(squared);
  if (!inner || inner->axis != outer->axis) return std::nullopt;
  return sub == nullptr || inner->x == squared ? inner : std::nullopt;
}

// The variance of x - mean(x), which tf.nn.moments takes, is that of x.
bool IsVarianceOf(const Value* value, const Statistic& of) {
  const std::optional<Statistic> variance = MatchVariance(value);
  return variance && variance->axis == of.axis &&
         (variance->x == of.x || MatchCentered(variance->x) == of);
}

// Matches (variable + number) ** exponent, for an exponent of 0.5 or -0.5.
std::optional<ScalarOperand> MatchRootOfSum(const Value* value, double exponent) {
  const Node* root = exponent > 0 ? MadeBy(value, "Sqrt") : nullptr;
  const std::optional<ScalarOperand> power = MatchScalarOperand(MadeBy(value, "Pow"));
  if (power && !power->number_is_first && power->number == exponent) root = value->producer();
  return root != nullptr ? MatchScalarOperand(MadeBy(root->input(0), "Add")) : std::nullopt;
}

// Takes the division by the standard deviation out of `product`, and gives its epsilon.
std::optional<double> TakeDeviation(Product& product, const Statistic& of) {
  for (Values* list : {&product.divisors, &product.factors}) {
    for (auto each = list->begin(); each != list->end(); ++each) {
      const auto sum = MatchRootOfSum(*each, list == &product.divisors ? 0.5 : -0.5);
      if (!sum || !IsVarianceOf(sum->variable, of)) continue;
      list->erase(each);
      return sum->number;
    }
  }
  return std::nullopt;
}

Value* Normalized(Builder& b, const Statistic& of, double epsilon) {
  const Dims& dims = of.x->dims();
  const std::optional<Ints> sizes = StaticSizes(Dims(dims.begin() + of.axis, dims.end()));
  if (!sizes || Contains(*sizes, 0) || !std::isfinite(epsilon) || epsilon < 0) return nullptr;
  Value* ones = b.Constant(Tensor::Splat(Tensor::FromDoubles(of.x->dtype(), {}, {1}), *sizes));
  const Attributes attributes = {{"axis", of.axis - of.x->rank()},
                                 {"epsilon", static_cast<float>(epsilon)}};
  return b.Raw("LayerNormalization", {of.x, ones}, attributes, {of.x->type})->output();
}

Value* NormalizedTimes(Builder& b, const Statistic& of, Product scale) {
  const std::optional<double> epsilon = TakeDeviation(scale, of);
  Value* y = epsilon ? Normalized(b, of, *epsilon) : nullptr;
  return y != nullptr ? scale.ApplyTo(b, y) : nullptr;
}

// (x - mean) * scale
Value* FromProduct(Builder& b, const Node& node) {
  Product product = AsProduct(node.output());
  const auto centered = std::ranges::find_if(
      product.factors, [](const Value* factor) { return MatchCentered(factor).has_value(); });
  if (centered == product.factors.end()) return nullptr;
  const std::optional<Statistic> of = MatchCentered(*centered);
  product.factors.erase(centered);
  return of ? NormalizedTimes(b, *of, product) : nullptr;
}

// x * scale - mean * scale
Value* FromTwoTerms(Builder& b, const Term& of_x, const Term& of_mean) {
  Product first = AsOwnProduct(of_x.value);
  const Product second = AsOwnProduct(of_mean.value);
  if (first.factors.size() != 2 || second.factors.size() != 2 || !first.divisors.empty() ||
      !second.divisors.empty() || first.coefficient * of_x.sign != 1 ||
      second.coefficient * of_mean.sign != -1) {
    return nullptr;
  }
  for (const int side : {0, 1}) {
    const std::optional<Statistic> mean = MatchMean(second.factors[side]);
    Value* scale = second.factors[1 - side];
    if (mean && first.Take(mean->x) && first.Take(scale)) {
      return NormalizedTimes(b, *mean, AsProduct(scale));
    }
  }
  return nullptr;
}

// x * scale + (shift - mean * scale), as tf.nn.batch_normalization has it.
Value* FromSum(Builder& b, const Node& node) {
  const std::vector<Term> terms = AsSum(node.output());
  for (const Term& of_x : terms) {
    for (const Term& of_mean : terms) {
      Value* y = FromTwoTerms(b, of_x, of_mean);
      if (y == nullptr) continue;
      for (const Term& rest : terms) {
        if (&rest == &of_x || &rest == &of_mean) continue;
        y = b.Binary(rest.sign > 0 ? "Add" : "Sub", y, rest.value);
      }
      return y;
    }
  }
  return nullptr;
}

// Input `index` of the producer of `value`, if that is this op.
Value* InputOf(const Value* value, std::string_view op, int64_t index = 0) {
  const Node* node = MadeBy(value, op);
  return node != nullptr ? node->input(index) : nullptr;
}

Value* Skipping(std::string_view op, Value* value) {
  return MadeBy(value, op) != nullptr ? InputOf(value, op) : value;
}

bool IsFilledWith(Value* value, double number) {
  value = Skipping("Expand", Skipping("Unsqueeze", value));
  const Tensor* tensor = value != nullptr ? value->constant() : nullptr;
  if (tensor == nullptr) return false;
  if (tensor->splat_element() != nullptr) tensor = tensor->splat_element();
  return std::ranges::count(tensor->ToDoubles(), number) == tensor->size();
}

// What a batch norm in the layout NCHW takes this mean of.
Value* AveragedPerChannel(const Value* mean) {
  const Node* node = MadeBy(mean, "ReduceMean");
  const bool matches = node != nullptr && mean->has_rank() && mean->rank() == 1 &&
                       ConstantInts(node->optional_input(1)) == Ints{0, 2, 3};
  return matches ? node->input(0) : nullptr;
}

Value* SpreadOverChannels(const Value* value) {
  const bool matches = ConstantInts(InputOf(value, "Unsqueeze", 1)) == Ints{1, 2};
  return matches ? InputOf(value, "Unsqueeze") : nullptr;
}

// Keras 2 reshapes to [1, rows, n, 1], runs a batch norm in training mode, and reshapes back.
Value* FromBatchNorm(Builder& b, const Node& reshape) {
  const Value* shifted = Skipping("Cast", reshape.input(0));
  const Value* scaled = InputOf(shifted, "Add");
  const Value* centered = InputOf(scaled, "Mul");
  const Value* scale = SpreadOverChannels(InputOf(scaled, "Mul", 1));
  Value* rows = InputOf(centered, "Sub");
  const std::optional<ScalarOperand> sum = MatchRootOfSum(InputOf(scale, "Div", 1), 0.5);
  if (rows == nullptr || !sum || !IsFusedType(rows) || !reshape.output()->has_rank() ||
      AveragedPerChannel(SpreadOverChannels(InputOf(centered, "Sub", 1))) != rows ||
      SquaredValue(AveragedPerChannel(sum->variable)) != centered ||
      !IsFilledWith(InputOf(scale, "Div"), 1) || !IsFilledWith(InputOf(shifted, "Add", 1), 0) ||
      !rows->dim(0).Is(1) || !rows->dim(3).Is(1) || !rows->dim(2).is_static() ||
      !shifted->has_rank() || shifted->rank() != 4 || !shifted->dim(0).Is(1) ||
      !shifted->dim(3).Is(1) || !shifted->dim(2).SameAs(rows->dim(2))) {
    return nullptr;
  }
  const Dims& dims = reshape.output()->dims();
  const std::optional<int64_t> axis = AxesInFrontOf(rows->dim(2), dims);
  if (!axis) return nullptr;
  Value* source = Skipping("Reshape", Skipping("Cast", rows));
  Value* x = ReshapedTo(b, source, dims);
  if (x == nullptr && reshape.attributes.Has("allowzero")) {
    x = b.Refine(b.Reshape(source, reshape.input(1)), dims);
  }
  Value* y = x ? Normalized(b, {b.Cast(x, rows->dtype()), *axis}, sum->number) : nullptr;
  return y != nullptr ? b.Cast(y, reshape.output()->dtype()) : nullptr;
}

}  // namespace

Value* AsLayerNormalization(Builder& builder, const Node& node) {
  if (node.op == "Reshape") return FromBatchNorm(builder, node);
  if (!IsOneOf(node.op, {"Mul", "Div", "Add", "Sub"}) || !IsFusedType(node.output())) {
    return nullptr;
  }
  return IsOneOf(node.op, {"Mul", "Div"}) ? FromProduct(builder, node) : FromSum(builder, node);
}

}  // namespace tf2onnx
