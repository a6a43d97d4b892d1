#include "handlers/tensorflow/nn/rounding_levels.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/match.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

std::optional<DType> NarrowestType(const RoundingLevels& levels) {
  for (const DType dtype : {DType::kUInt8, DType::kInt8, DType::kUInt16, DType::kInt16}) {
    const auto [lowest, highest] = LevelsOf(dtype);
    if (levels.first >= lowest && levels.last <= highest) return dtype;
  }
  return std::nullopt;
}

bool IsUsableStep(double step) { return step > 0 && std::isnormal(static_cast<float>(step)); }

// One number stands for all channels if they are alike, as integer kernels ask of zero points.
Value* WithoutRepeats(Builder& b, Value* parameter) {
  const std::vector<double> numbers = parameter->constant()->ToDoubles();
  const bool are_alike = std::ranges::count(numbers, numbers[0]) == std::ssize(numbers);
  return are_alike ? b.Scalar(parameter->dtype(), numbers[0]) : parameter;
}

// Looks at only the nearest nodes above.
bool FollowsLayer(const Value* x) {
  constexpr size_t kMostValues = 64;
  std::vector<const Value*> values = {x};
  for (size_t i = 0; i < values.size() && i < kMostValues; ++i) {
    const Node* node = values[i]->producer();
    if (node == nullptr) continue;
    if (IsOneOf(node->op, {"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul", "Quantize"}))
      return true;
    for (const Value* input : node->inputs() | std::views::take(kMostValues)) {
      if (input != nullptr && input->constant() == nullptr) values.push_back(input);
    }
  }
  return false;
}

// Steps that are powers of two give exact ties anywhere. With others, rounding errors decide a tie
// in TensorFlow too: after a layer, and in a division by the step, where 0.5 is below 127.5 / 255.
bool MeetsExactTies(const Value* x, const Tensor& steps, Ties ties) {
  const auto is_power_of_two = [](double step) { return step == std::exp2(std::logb(step)); };
  return std::ranges::any_of(steps.ToDoubles(), is_power_of_two) ||
         (ties == Ties::kUpAfterMultiplying && !FollowsLayer(x));
}

// Quantize takes a tie to the even level. Two units in the last place lift it to the upper one.
Value* AboveTies(Builder& b, Value* x, bool has_negative_levels) {
  constexpr float kLift = 0x1p-22F;
  if (has_negative_levels) x = b.Op("LeakyRelu", {x}, {{"alpha", 1 - 2 * kLift}});
  return b.Mul(x, 1 + double{kLift});
}

}  // namespace

Value* RoundHalfAway(Builder& b, Value* x) {
  Value* rounded = RoundHalfUpExactly(b, b.Op("Abs", {x}));
  return b.Mul(rounded, b.Sub(1, b.Mul(b.Cast(b.Less(x, 0), x->dtype()), 2)));
}

Value* AsQuantized(NodeContext& node, const RoundingLevels& levels, Value* steps_from_zero) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const std::optional<DType> dtype = NarrowestType(levels);
  const Tensor* steps = levels.step->constant();
  if (!dtype || x->dtype() != DType::kFloat32 || steps == nullptr || steps->size() == 0 ||
      levels.zero->constant() == nullptr ||
      !std::ranges::all_of(steps->ToDoubles(), IsUsableStep)) {
    return nullptr;
  }
  Value* step = WithoutRepeats(b, levels.step);
  Value* zero = WithoutRepeats(b, b.Cast(levels.zero, *dtype));
  if (x->constant() != nullptr) {
    Value* stored = b.Cast(b.Add(steps_from_zero, levels.zero), *dtype);
    // Handlers may need a few numbers as a constant, and storing those narrowly gains nothing.
    return stored->constant() != nullptr && x->rank() > 1 ? Dequantize(b, stored, step, zero)
                                                          : nullptr;
  }
  if (levels.ties != Ties::kToEven && MeetsExactTies(x, *steps, levels.ties)) {
    const double highest_zero = std::ranges::max(levels.zero->constant()->ToDoubles());
    x = AboveTies(b, x, highest_zero > static_cast<double>(levels.first));
  }
  if (LevelsOf(*dtype) != std::pair(levels.first, levels.last)) {
    const auto bound = [&](int64_t level) {
      return WithoutRepeats(b, b.Mul(b.Sub(level, levels.zero), step));
    };
    x = b.Max(b.Min(x, bound(levels.last)), bound(levels.first));
  }
  return RoundedToLevels(b, x, step, zero, node.opset());
}

}  // namespace tf2onnx
