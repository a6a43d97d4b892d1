#include "legalize/quantize/weight_store.h"

#include <algorithm>
#include <limits>

#include "absl/hash/hash.h"
#include "ir/match.h"
#include "legalize/quantize/rounded_weights.h"
#include "onnx_ops/quantization.h"
#include "tf_ops/target_ops.h"

namespace tf2onnx {
namespace {

std::optional<WeightsInput> PlaceOfWeights(const Node& node) {
  // A narrower table gains little, as each row needs a scale, and is likely one of exact numbers.
  constexpr int64_t kShortestRow = 16;
  const std::string_view op = EmittedOp(node).value_or("");
  if (IsOneOf(op, {"Conv2D", "FullyConnected"})) return WeightsInput{.suits_rounded_data = true};
  if (op == "Conv2DBackpropInput") return WeightsInput{};
  if (op == "DepthwiseConv2dNative") return WeightsInput{.axis = 3};
  if (op == "Conv3D") return WeightsInput{.axis = 4};
  if (op == "BatchMatMulV2") {
    const int64_t index = node.input(1)->constant() != nullptr ? 1 : 0;
    return WeightsInput{.index = index, .axis = node.input(index)->rank() - 2 + index};
  }
  const Tensor* table = op == "GatherV2" ? node.input(0)->constant() : nullptr;
  if (table != nullptr && table->rank() == 2 && table->shape()[1] >= kShortestRow &&
      node.attributes.GetOr<int64_t>("axis", 0) == 0)
    return WeightsInput{.index = 0};
  return std::nullopt;
}

}  // namespace

std::optional<WeightsInput> WeightsOf(const Node& node) {
  const std::optional<WeightsInput> input = PlaceOfWeights(node);
  const Tensor* weights = input ? node.input(input->index)->constant() : nullptr;
  const bool fits = weights != nullptr && weights->dtype() == DType::kFloat32 &&
                    weights->size() > 0 && input->axis >= 0 && input->axis < weights->rank();
  return fits ? input : std::nullopt;
}

WeightStore::Channels& WeightStore::ChannelsOf(const Node& node, const WeightsInput& input) {
  const Tensor& weights = *node.input(input.index)->constant();
  Channels*& known = by_axis_[weights][input.axis];
  if (known != nullptr) return *known;
  std::vector<float> peaks = PeaksAlong(weights, input.axis);
  const std::pair key(input.axis, absl::HashOf(weights.shape(), peaks));
  auto [entry, end] = by_peaks_.equal_range(key);
  if (entry == end || entry->second.weights.shape() != weights.shape() ||
      entry->second.weights.Read().view() != weights.Read().view())
    entry = by_peaks_.emplace(key, Channels{weights, std::move(peaks), {}});
  known = &entry->second;
  return *known;
}

bool WeightStore::CanRound(const Node& node, const WeightsInput& input) {
  return std::ranges::all_of(ChannelsOf(node, input).peaks,
                             [](float peak) { return peak < kMaskMagnitude; });
}

void WeightStore::Round(Builder& b, Node& node, const WeightsInput& input, bool meets_rounded_data,
                        const std::vector<double>& least_scales) {
  const Value* given = node.input(input.index);
  Channels& channels = ChannelsOf(node, input);
  const Tensor& weights = channels.weights;
  std::vector<double> steps(channels.peaks.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    const double step = std::max<double>(channels.peaks[i] / kHighestWeightLevel,
                                         least_scales.empty() ? 0 : least_scales[i]);
    steps[i] = step == 0 ? 1 : std::max<double>(step, std::numeric_limits<float>::min());
  }
  Ints shape(weights.rank(), 1);
  shape[input.axis] = std::ssize(steps);
  const Tensor scales = Tensor::FromDoubles(DType::kFloat32, shape, steps);
  auto rounded = std::ranges::find_if(channels.versions, [&](const Rounded& earlier) {
    return earlier.scales.Read().view() == scales.Read().view();
  });
  if (rounded == channels.versions.end())
    rounded =
        channels.versions.insert(rounded, {scales, RoundedWeights(weights, scales, input.axis)});

  b.InsertBefore(&node);
  b.SetOrigin(given->producer()->name);
  Value* narrow = Dequantize(b, b.Constant(rounded->levels), b.Constant(rounded->scales),
                             b.Scalar(DType::kInt8, 0));
  if (meets_rounded_data) narrow->producer()->attributes.Set(kMeetsRoundedData, true);
  node.SetInput(input.index, narrow);
}

}  // namespace tf2onnx
