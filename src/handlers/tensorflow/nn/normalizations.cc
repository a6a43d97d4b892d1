#include "handlers/registry.h"
#include "handlers/tensorflow/nn/window.h"
#include "ir/axes.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

// The running mean and unbiased variance after this training step.
Values UpdatedStatistics(NodeContext& node, Value* mean, Value* variance, Value* count) {
  Builder& b = node.builder();
  Values updated = {mean, b.Mul(variance, b.Div(count, b.Max(b.Sub(count, 1), 1)))};
  const double weight = node.attr<float>("exponential_avg_factor");
  if (weight == 1) return updated;
  for (int64_t i = 0; i < 2; ++i) {
    updated[i] = b.Add(b.Mul(node.input(3 + i), 1 - weight), b.Mul(updated[i], weight));
  }
  return updated;
}

// Written out as x * scale + shift: that runs in any layout and folds into a convolution.
Values FusedBatchNorm(NodeContext& node) {
  Builder& b = node.builder();
  const auto& format = node.attr<std::string>("data_format");
  const bool channels_first = Window::IsChannelsFirst(node);
  Value* gamma = node.input_of_rank(1, 1);
  Value* x = b.Cast(node.input_of_rank(0, std::ssize(format)), gamma->dtype());
  const int64_t rank = x->rank();
  const int64_t channel_axis = channels_first ? 1 : rank - 1;
  b.RefineAxis(x, channel_axis, gamma->dim(0));
  const auto per_channel = [&](Value* vector) {
    return channels_first ? b.Unsqueeze(vector, Iota(1, rank - 1)) : vector;
  };

  Value* mean = node.input(3);
  Value* variance = node.input(4);
  Values statistics = {mean, variance};
  const bool training = node.attr<bool>("is_training");
  if (training) {
    Ints axes = Iota(0, rank);
    std::erase(axes, channel_axis);
    mean = b.Reduce("ReduceMean", x, axes, false);
    x = b.Sub(x, per_channel(mean));
    variance = b.Reduce("ReduceMean", b.Mul(x, x), axes, false);
    Value* count = b.Cast(b.Reduce("ReduceProd", b.Sizes(x, axes), {0}, false), x->dtype());
    statistics = UpdatedStatistics(node, mean, variance, count);
  }
  Value* scale = b.Div(gamma, b.Op("Sqrt", {b.Add(variance, node.attr<float>("epsilon"))}));
  Value* shift = training ? node.input(2) : b.Sub(node.input(2), b.Mul(mean, scale));
  Value* y = b.Add(b.Mul(x, per_channel(scale)), per_channel(shift));
  // The rest is for the gradient. The CPU kernel leaves the last output unused.
  Values results = {b.Cast(y, node.output_dtype()), statistics[0], statistics[1], mean, variance};
  if (node.output_count() > std::ssize(results)) results.push_back(b.Scalar(gamma->dtype(), 0));
  return results;
}

Values FusedBatchNormAndActivation(NodeContext& node) {
  Builder& b = node.builder();
  Values results = FusedBatchNorm(node);
  constexpr int64_t kFirstSideInput = 5;
  for (int64_t i = kFirstSideInput; i < node.input_count(); ++i) {
    results[0] = b.Add(results[0], node.input(i));
  }
  const auto& activation = node.attr<std::string>("activation_mode");
  if (!IsOneOf(activation, {"Identity", "Relu"})) {
    FailInvalid("its activation_mode can't be '", activation, "'");
  }
  if (activation == "Relu") results[0] = b.Op("Relu", {results[0]});
  return results;
}

// What TensorFlow wrote before FusedBatchNorm existed.
Value* BatchNormWithGlobalNormalization(NodeContext& node) {
  Builder& b = node.builder();
  const double epsilon = node.attr<float>("variance_epsilon");
  Value* scale = b.Op("Reciprocal", {b.Op("Sqrt", {b.Add(node.input(2), epsilon)})});
  if (node.attr<bool>("scale_after_normalization")) scale = b.Mul(scale, node.input(4));
  Value* shift = b.Sub(node.input(3), b.Mul(node.input(1), scale));
  return b.Add(b.Mul(node.input_of_rank(0, 4), scale), shift);
}

Value* LocalResponseNormalization(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t radius = node.attr<int64_t>("depth_radius");
  const float alpha = node.attr<float>("alpha");
  const float beta = node.attr<float>("beta");
  if (radius < 0 || radius > 1 << 20) FailInvalid("its depth_radius can't be ", radius);
  if (!(alpha > 0 && beta > 0)) FailUnsupported("ONNX Runtime needs alpha and beta above 0");
  const int64_t size = 2 * radius + 1;
  Value* x = b.Transpose(node.input_of_rank(0, 4), ToChannelsFirst(4));
  // ONNX divides alpha by the size of the window.
  Value* y = b.Op("LRN", {x},
                  {{"size", size},
                   {"alpha", alpha * static_cast<float>(size)},
                   {"beta", beta},
                   {"bias", node.attr<float>("bias")}});
  return b.Transpose(y, ToChannelsLast(4));
}

}  // namespace

void RegisterNormalizations(Registry& registry) {
  registry.Add({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, FusedBatchNorm);
  registry.Add("_FusedBatchNormEx", FusedBatchNormAndActivation);
  registry.Add("BatchNormWithGlobalNormalization", BatchNormWithGlobalNormalization);
  registry.Add("LRN", LocalResponseNormalization);
  registry.Limit("LRN", "alpha and beta above 0");
}

}  // namespace tf2onnx
