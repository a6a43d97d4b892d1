#include "handlers/tensorflow/special/expansions.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ir/match.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

constexpr int kMostExpansionTerms = 64;

}  // namespace

Value* FloatArgument(const NodeContext& node, int64_t index) {
  if (!IsFloat(node.input(index)->dtype())) FailInvalid("it takes only floats");
  return node.input(index);
}

Value* Float64Argument(const NodeContext& node, int64_t index) {
  return node.builder().Cast(FloatArgument(node, index), DType::kFloat64);
}

Expansions::Expansions(Builder& b, DType result)
    : b_(b), tolerance_(result == DType::kFloat64 ? 1e-16 : 1e-9) {}

Value* Expansions::PowerSeries(Value* x, double reach,
                               const std::function<double(int)>& coefficient) const {
  // In x / reach, the coefficients that matter stay within the range of a float32.
  std::vector<double> terms(kMostExpansionTerms);
  for (int k = 0; k < kMostExpansionTerms; ++k) terms[k] = coefficient(k) * std::pow(reach, k);
  while (terms.size() > 2 && std::abs(terms.back()) < tolerance_) terms.pop_back();
  return Polynomial(b_, b_.Div(x, reach), terms);
}

Value* Expansions::Fitted(Value* x, double low, double high,
                          const std::function<double(double)>& function) const {
  const double middle = (low + high) / 2;
  const double radius = (high - low) / 2;
  // The coefficients of the difference from this have smaller rounding errors.
  const double typical = function(middle);
  std::vector<double> series = ChebyshevSeries(
      [&](double position) { return function(middle + radius * position) - typical; },
      kMostExpansionTerms);
  series[0] += typical;
  const auto are_negligible = [&](double one, double next) {
    return std::max(std::abs(one), std::abs(next)) < 10 * tolerance_ * std::abs(typical);
  };
  series.erase(std::adjacent_find(series.begin() + 2, series.end(), are_negligible), series.end());
  return ChebyshevSum(b_, b_.Sub(b_.Div(x, radius), middle / radius), series);
}

// The trapezoid rule in t, with s = exp(t - exp(-t)), so that both ends vanish very fast.
std::complex<double> GammaMean(double shape, std::complex<double> z, double exponent) {
  constexpr int kStepsPerUnit = 12;
  std::complex<double> sum = 0;
  double total = 0;
  for (int i = -5 * kStepsPerUnit; i <= 4 * kStepsPerUnit; ++i) {
    const double t = static_cast<double>(i) / kStepsPerUnit;
    const double s = std::exp(t - std::exp(-t));
    const double weight = std::pow(s, shape) * std::exp(-s) * (1 + std::exp(-t));
    sum += weight * (std::pow(1.0 + z * s, exponent) - 1.0);
    total += weight;
  }
  return 1.0 + sum / total;
}

Value* AnySet(Builder& b, Value* flags) {
  Value* ones = b.Reshape(b.Cast(flags, DType::kFloat32), Ints{-1});
  return b.Less(0, b.Reduce("ReduceSum", ones, {0}, false));
}

Values IterateToConvergence(Builder& b, int64_t most_steps, const Values& start,
                            const LoopBody& body) {
  constexpr int64_t kMostFoldedSteps = 128;
  Values carried = start;
  for (int64_t i = 0; i < kMostFoldedSteps; ++i) {
    const Tensor* known = carried[0]->constant();
    if (known == nullptr || !known->is_small()) break;
    const LoopStep step = body(b, b.Scalar(DType::kInt64, i), carried);
    if (ConstantScalar(step.goes_on) == 0) return step.carried;
    carried = step.carried;
  }
  const LoopBody in_same_shapes = [&](Builder& in, Value* i, const Values& before) {
    LoopStep step = body(in, i, before);
    for (size_t k = 0; k < start.size(); ++k) {
      step.carried[k] = in.Refine(step.carried[k], start[k]->type.shape);
    }
    return step;
  };
  return BuildLoop(b, {.trip_count = b.Vector({most_steps}), .carried = start}, in_same_shapes);
}

Value* WhereRare(Builder& b, Value* is_rare, const std::function<Value*(Builder&)>& rare,
                 Value* usual) {
  const Branch mixed = [&](Builder& in) { return Values{in.Where(is_rare, rare(in), usual)}; };
  const Branch unchanged = [&](Builder&) { return Values{usual}; };
  return b.Refine(BuildIf(b, AnySet(b, is_rare), mixed, unchanged)[0], usual->type.shape);
}

}  // namespace tf2onnx
