#include "optimizer/fusion/layer_norm_spellings.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "ir/axes.h"
#include "ir/pattern.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/algebra/bounds.h"
#include "optimizer/algebra/reshaping.h"
#include "optimizer/fusion/group_norms.h"

namespace tf2onnx {
namespace {

// A mean or variance of x over some axes.
struct Statistic {
  Value* x = nullptr;
  Ints axes;
  bool operator==(const Statistic&) const = default;
};

// Whether `count` is the product of these sizes.
bool Counts(const Value* count, const Dims& sizes) {
  using namespace pattern;
  Value* factors = nullptr;
  return Op("Cast", Op("ReduceProd", Any(factors)))(count) && factors->elements &&
         std::ranges::is_permutation(*factors->elements, sizes, std::mem_fn(&Dim::SameAs));
}

// Over free sizes, a mean is lowered to a sum and a division.
std::optional<Statistic> MatchMean(const Value* value) {
  const Node* quotient = MadeBy(value, "Div");
  const Node* mean =
      quotient ? MadeBy(quotient->input(0), "ReduceSum") : MadeBy(value, "ReduceMean");
  if (mean == nullptr || mean->attributes.GetOr<int64_t>("keepdims", 1) == 0) return std::nullopt;
  Value* x = mean->input(0);
  const std::optional<Ints> axes = ConstantInts(mean->optional_input(1));
  if (!axes || axes->empty() || !x->has_rank()) return std::nullopt;
  Statistic of = {x, NormalizeAxes(*axes, x->rank())};
  if (quotient != nullptr && !Counts(quotient->input(1), Pick(x->dims(), of.axes)))
    return std::nullopt;
  return of;
}

std::optional<Statistic> MatchCentered(const Value* value) {
  const Node* sub = MadeBy(value, "Sub");
  const std::optional<Statistic> mean = sub != nullptr ? MatchMean(sub->input(1)) : std::nullopt;
  return mean && mean->x == sub->input(0) ? mean : std::nullopt;
}

// Matches mean((x - mean(x))^2) or mean(x^2) - mean(x)^2.
std::optional<Statistic> MatchVariance(const Value* value) {
  if (const Value* floored = Rectified(value)) value = floored;
  const Node* sub = MadeBy(value, "Sub");
  const std::optional<Statistic> outer = MatchMean(sub != nullptr ? sub->input(0) : value);
  if (!outer) return std::nullopt;
  const Value* squared = SquaredValue(outer->x);
  const std::optional<Statistic> inner =
      sub != nullptr ? MatchMean(SquaredValue(sub->input(1))) : MatchCentered(squared);
  if (!inner || inner->axes != outer->axes) return std::nullopt;
  return sub == nullptr || inner->x == squared ? inner : std::nullopt;
}

// tf.nn.moments takes the variance of x - mean(x), which equals that of x.
bool IsVarianceOf(const Statistic& variance, const Statistic& of) {
  return variance.axes == of.axes && (variance.x == of.x || MatchCentered(variance.x) == of);
}

// Matches (variable + number) ** exponent, for an exponent of 0.5 or -0.5.
std::optional<ScalarOperand> MatchRootOfSum(const Value* value, double exponent) {
  const Node* root = exponent > 0 ? MadeBy(value, "Sqrt") : nullptr;
  const std::optional<ScalarOperand> power = MatchScalarOperand(MadeBy(value, "Pow"));
  if (power && !power->number_is_first && power->number == exponent) root = value->producer();
  return root != nullptr ? MatchScalarOperand(MadeBy(root->input(0), "Add")) : std::nullopt;
}

// Takes a division by sqrt(v + epsilon) out of `product`, for a v that `fits`. Returns epsilon.
template <typename Test>
std::optional<double> TakeRoot(Product& product, const Test& fits) {
  for (Values* list : {&product.divisors, &product.factors}) {
    for (auto each = list->begin(); each != list->end(); ++each) {
      const auto sum = MatchRootOfSum(*each, list == &product.divisors ? 0.5 : -0.5);
      if (!sum || !fits(sum->variable)) continue;
      list->erase(each);
      return sum->number;
    }
  }
  return std::nullopt;
}

// The same for the standard deviation.
std::optional<double> TakeDeviation(Product& product, const Statistic& of, WhyNot& why_not) {
  return TakeRoot(product, [&](const Value* value) {
    const std::optional<Statistic> variance = MatchVariance(value);
    if (variance && IsVarianceOf(*variance, of)) return true;
    if (variance) why_not("the mean and the variance are of different values or axes");
    return false;
  });
}

Value* Normalized(Builder& b, const Statistic& of, double epsilon, WhyNot& why_not,
                  std::string_view op = "LayerNormalization") {
  if (!std::isfinite(epsilon) || epsilon < 0) return why_not("epsilon is ", epsilon);
  if (op == "LayerNormalization") {
    if (Value* grouped = AsGroupNormalization(b, of.x, of.axes, epsilon, why_not)) return grouped;
  }
  if (of.axes != Iota(of.x->rank() - std::ssize(of.axes), of.x->rank()))
    return why_not("the normalized axes are not the last ones");
  const std::optional<Ints> sizes = StaticSizes(Pick(of.x->dims(), of.axes));
  if (!sizes) return why_not("a normalized axis has no fixed size");
  if (Contains(*sizes, 0)) return why_not("a normalized axis is empty");
  Value* ones = b.Constant(Tensor::Splat(Tensor::FromDoubles(of.x->dtype(), {}, {1}), *sizes));
  const Attributes attributes = {{"axis", -std::ssize(of.axes)},
                                 {"epsilon", static_cast<float>(epsilon)}};
  return b.Raw(op, {of.x, ones}, attributes, {of.x->type})->output();
}

Value* NormalizedTimes(Builder& b, const Statistic& of, Product scale, WhyNot& why_not) {
  const std::optional<double> epsilon = TakeDeviation(scale, of, why_not);
  Value* y = epsilon ? Normalized(b, of, *epsilon, why_not) : nullptr;
  return y != nullptr ? scale.ApplyTo(b, y) : nullptr;
}

// (x - mean) * scale
Value* FromProduct(Builder& b, Product product, WhyNot& why_not) {
  const auto centered = std::ranges::find_if(
      product.factors, [](const Value* factor) { return MatchCentered(factor).has_value(); });
  if (centered == product.factors.end()) return nullptr;
  const std::optional<Statistic> of = MatchCentered(*centered);
  product.factors.erase(centered);
  return of ? NormalizedTimes(b, *of, product, why_not) : nullptr;
}

// x / sqrt(mean(x^2) + epsilon) * scale
Value* FromMeanSquare(Builder& b, Product product, WhyNot& why_not) {
  Statistic of;
  const std::optional<double> epsilon = TakeRoot(product, [&](const Value* value) {
    const std::optional<Statistic> mean = MatchMean(value);
    if (!mean) return false;
    of = {SquaredValue(mean->x), mean->axes};
    return std::ranges::count(product.factors, of.x) > 0;
  });
  if (!epsilon || !product.Take(of.x)) return nullptr;
  if (of.x->dtype() != DType::kFloat32) return why_not("the RMS norm is not float32");
  Value* y = Normalized(b, of, *epsilon, why_not, "RMSNormalization");
  return y != nullptr ? product.ApplyTo(b, y) : nullptr;
}

// Whether the product is sign * a * b.
bool IsPair(const Product& product, double sign) {
  return product.factors.size() == 2 && product.divisors.empty() && product.coefficient == sign;
}

// x * scale - mean * scale
Value* FromTwoTerms(Builder& b, const Term& of_x, const Term& of_mean, WhyNot& why_not) {
  Product first = AsOwnProduct(of_x.value);
  const Product second = AsOwnProduct(of_mean.value);
  if (!IsPair(first, of_x.sign) || !IsPair(second, -of_mean.sign)) return nullptr;
  for (const int side : {0, 1}) {
    const std::optional<Statistic> mean = MatchMean(second.factors[side]);
    Value* scale = second.factors[1 - side];
    if (mean && first.Take(mean->x) && first.Take(scale)) {
      return NormalizedTimes(b, *mean, AsProduct(scale), why_not);
    }
  }
  return nullptr;
}

// x * scale + (shift - mean * scale), as tf.nn.batch_normalization spells it.
Value* FromSum(Builder& b, const Node& node, WhyNot& why_not) {
  const std::vector<Term> terms = AsSum(node.output());
  for (const Term& of_x : terms) {
    for (const Term& of_mean : terms) {
      Value* y = FromTwoTerms(b, of_x, of_mean, why_not);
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

Value* Skipping(std::string_view op, Value* value) {
  return MadeBy(value, op) != nullptr ? value->producer()->input(0) : value;
}

bool IsFilledWith(Value* value, double number) {
  const Tensor* tensor = Skipping("Expand", Skipping("Unsqueeze", value))->constant();
  if (tensor == nullptr) return false;
  if (tensor->splat_element() != nullptr) tensor = tensor->splat_element();
  return std::ranges::count(tensor->ToDoubles(), number) == tensor->size();
}

// Returns the x of mean(x) over all axes but the channels of NCHW, or null.
Value* AveragedPerChannel(Value* mean) {
  using namespace pattern;
  Value* x = nullptr;
  const bool matches = Op("ReduceMean", Any(x), IntsAre<0, 2, 3>)(mean);
  return matches && mean->has_rank() && mean->rank() == 1 ? x : nullptr;
}

// (x - mean) * (scale / sqrt(variance + epsilon)) + shift, where x is NCHW and the mean and the
// variance are those of each of its channels.
struct TrainingBatchNorm {
  Value* x = nullptr;
  Value* scale = nullptr;
  Value* shift = nullptr;
  double epsilon = 0;
};

std::optional<TrainingBatchNorm> MatchTrainingBatchNorm(const Value* value) {
  using namespace pattern;
  TrainingBatchNorm norm;
  const Node* centered = nullptr;
  Value* mean = nullptr;
  Value* deviation = nullptr;
  const auto per_channel = [](auto vector) { return Op("Unsqueeze", vector, IntsAre<1, 2>); };
  const auto scaled = Op("Mul", As(centered, Op("Sub", Any(norm.x), per_channel(Any(mean)))),
                         per_channel(Op("Div", Any(norm.scale), Any(deviation))));
  if (!Op("Add", scaled, Any(norm.shift))(value)) return std::nullopt;
  const std::optional<ScalarOperand> sum = MatchRootOfSum(deviation, 0.5);
  if (!sum || AveragedPerChannel(mean) != norm.x ||
      SquaredValue(AveragedPerChannel(sum->variable)) != centered->output()) {
    return std::nullopt;
  }
  norm.epsilon = sum->number;
  return norm;
}

// Whether the shape is [1, rows, n, 1].
bool HasRowsAsChannels(const Value* x) {
  return x->has_rank() && x->rank() == 4 && x->dim(0).Is(1) && x->dim(3).Is(1);
}

// Keras 2 reshapes to [1, rows, n, 1], runs a batch norm in training mode, and reshapes back.
Value* FromBatchNorm(Builder& b, const Node& reshape, WhyNot& why_not) {
  const Value* result = Skipping("Cast", reshape.input(0));
  const std::optional<TrainingBatchNorm> norm = MatchTrainingBatchNorm(result);
  if (!norm || !IsFusedType(norm->x) || !HasRowsAsChannels(norm->x)) return nullptr;

  const Dim& row_size = norm->x->dim(2);
  if (!IsFilledWith(norm->scale, 1)) return why_not("the batch norm's scale is not 1");
  if (!IsFilledWith(norm->shift, 0)) return why_not("the batch norm's shift is not 0");
  if (!row_size.is_static()) return why_not("a normalized axis has no fixed size");
  if (!HasRowsAsChannels(result) || !result->dim(2).SameAs(row_size)) {
    return why_not("the batch norm may broadcast its input to a larger shape");
  }
  if (!reshape.output()->has_rank()) return why_not("the result's rank is unknown");
  const Dims& dims = reshape.output()->dims();
  const std::optional<int64_t> axis = AxesInFrontOf(row_size, dims);
  if (!axis) return why_not("the normalized rows are not the last axes of the result");

  Value* source = Skipping("Reshape", Skipping("Cast", norm->x));
  Value* x = ReshapedTo(b, source, dims);
  if (x == nullptr && reshape.attributes.Has("allowzero")) {
    x = b.Refine(b.Reshape(source, reshape.input(1)), dims);
  }
  if (x == nullptr) return why_not("the input can't be reshaped to the result's shape");
  Value* y =
      Normalized(b, {b.Cast(x, norm->x->dtype()), Iota(*axis, x->rank())}, norm->epsilon, why_not);
  return y != nullptr ? b.Cast(y, reshape.output()->dtype()) : nullptr;
}

}  // namespace

Value* AsLayerNormalization(Builder& builder, const Node& node, WhyNot& why_not) {
  if (node.op == "Reshape") return FromBatchNorm(builder, node, why_not);
  if (!IsOneOf(node.op, {"Mul", "Div", "Add", "Sub"}) || !IsFusedType(node.output())) {
    return nullptr;
  }
  if (IsOneOf(node.op, {"Add", "Sub"})) return FromSum(builder, node, why_not);
  const Product product = AsProduct(node.output());
  Value* centered = FromProduct(builder, product, why_not);
  return centered != nullptr ? centered : FromMeanSquare(builder, product, why_not);
}

}  // namespace tf2onnx
