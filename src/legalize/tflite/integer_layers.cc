#include "legalize/tflite/integer_layers.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "ir/match.h"
#include "legalize/spelling/spelling.h"
#include "onnx_ops/packed_levels.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

bool IsTransposedLayer(const Node& layer) { return EmittedOp(layer) == "Conv2DBackpropInput"; }

bool HasCloseLowest(std::span<const int8_t> run, int zero) {
  constexpr int64_t kReach = 16;
  const int lowest = INT8_MIN + zero;
  for (auto found = std::ranges::find(run, lowest); found != run.end();) {
    const auto next = std::find(found + 1, run.end(), lowest);
    if (next != run.end() && next - found <= kReach) return true;
    found = next;
  }
  return false;
}

// `axis` is the first or the last one.
std::vector<ChannelSummary> Summarize(const Tensor& levels, const Ints& zeros, int64_t axis) {
  const int64_t count = levels.shape()[axis];
  const int64_t length = levels.size() / count;
  const Bytes bytes = levels.Read();
  const auto* data = reinterpret_cast<const int8_t*>(bytes.data());
  std::vector<ChannelSummary> channels(count);
  std::vector<int8_t> column(axis == 0 ? 0 : length);
  for (int64_t c = 0; c < count; ++c) {
    for (int64_t i = 0; i < std::ssize(column); ++i) column[i] = data[i * count + c];
    const std::span<const int8_t> run(axis == 0 ? data + c * length : column.data(), length);
    const int zero = static_cast<int>(zeros[c % std::ssize(zeros)]);
    int8_t least = INT8_MAX;
    int8_t most = INT8_MIN;
    int64_t sum = 0;
    for (const int8_t level : run) {
      least = std::min(least, level);
      most = std::max(most, level);
      sum += std::abs(level - zero);
    }
    channels[c] = {least - zero, most - zero, sum,
                   least - zero == INT8_MIN && HasCloseLowest(run, zero)};
  }
  return channels;
}

}  // namespace

struct IntegerLayers::Filter {
  // Whether the levels less their zero point are int8, none below `least`.
  bool FitsSigned(int least) const {
    return std::ranges::all_of(channels, [&](const ChannelSummary& each) {
      return each.least >= least && each.most <= INT8_MAX && !each.may_overflow;
    });
  }

  // The weights of a dead channel are so tiny that its bias fills int32, and leaves no room for the
  // sums. A larger scale makes room, and is taken if it moves no result by more than `tolerance`.
  void RaiseTinyScales(Builder& b, const std::vector<double>& bias, double data_scale,
                       double tolerance) {
    constexpr double kMostSteps = 0.999 * INT32_MAX;
    if (scales.size() != channels.size()) return;
    bool is_raised = false;
    for (size_t c = 0; c < scales.size(); ++c) {
      const double reach = UINT8_MAX * static_cast<double>(channels[c].sum_of_magnitudes);
      const double needed = std::abs(bias[c]) / data_scale / std::max(kMostSteps - reach, 1.0);
      if (needed > scales[c] && IsUsableScale(needed) &&
          reach * data_scale * (needed - scales[c]) <= tolerance) {
        scales[c] = static_cast<float>(needed);
        is_raised = true;
      }
    }
    if (is_raised) scaled = WithScales(b, scaled->producer()->input(0), scales, zeros, axis);
  }

  // With a zero point of 0, as the kernels of int8 demand.
  Value* Centered(Builder& b) const {
    if (std::ranges::count(zeros, 0) == std::ssize(zeros)) return scaled;
    Ints shape(scaled->rank(), 1);
    shape[axis] = std::ssize(zeros);
    Value* levels = b.Sub(scaled->producer()->input(0),
                          b.Constant(Tensor::FromInts(DType::kInt8, shape, zeros)));
    if (levels->constant() == nullptr) return nullptr;
    return WithScales(b, levels, scales, Ints(zeros.size(), 0), axis);
  }

  // The same in 4 bits, if they fit and XNNPACK takes them so: only in a dense layer, with rows of
  // whole bytes and a scale for each.
  Value* Packed(Builder& b, const Node& layer) const {
    constexpr int kLeast = -8;
    constexpr int kMost = 7;
    const auto fits = [](const ChannelSummary& each) {
      return each.least >= kLeast && each.most <= kMost;
    };
    Value* centered = Centered(b);
    if (centered == nullptr || EmittedOp(layer) != "FullyConnected" || scales.size() == 1 ||
        ConstantLevels(centered)->is_small() || centered->dim(1).value() % 2 != 0 ||
        !std::ranges::all_of(channels, fits)) {
      return centered;
    }
    return WithScales(b, b.Constant(*InFourBits(*ConstantLevels(centered))), scales,
                      Ints(scales.size(), 0), axis);
  }

  // The marked int8 constant.
  Value* scaled;
  // Of the output channels.
  int64_t axis;
  std::vector<double> scales;
  Ints zeros;
  std::vector<ChannelSummary> channels;
};

std::optional<IntegerLayers::Filter> IntegerLayers::FilterOf(const Node& layer) {
  Value* scaled = ScaledBelow(layer.input(1));
  const Tensor* levels = ConstantLevels(scaled);
  if (levels == nullptr || levels->dtype() != DType::kInt8 || levels->size() == 0)
    return std::nullopt;
  const Attributes& marks = scaled->producer()->attributes;
  Filter filter = {.scaled = scaled,
                   .axis = EmittedOp(layer) == "DepthwiseConv2dNative" ? 3 : 0,
                   .scales = marks.Get<Tensor>("scale").ToDoubles(),
                   .zeros = marks.Get<Tensor>("zero").ToInts()};
  if (filter.scales.size() > 1 && marks.Get<int64_t>("axis") != filter.axis) return std::nullopt;
  Reading& known = readings_[levels->Hash()];
  if (known.channels.empty() || !known.levels.KnownEqual(*levels) || known.zeros != filter.zeros ||
      known.axis != filter.axis) {
    known = {*levels, filter.zeros, filter.axis, Summarize(*levels, filter.zeros, filter.axis)};
  }
  filter.channels = known.channels;
  return filter;
}

Value* IntegerLayers::OnLevels(const IntegerCall& call, const std::vector<double>& shift) {
  Builder& b = call.b;
  const Node& layer = call.node;
  const int64_t data_index = IsTransposedLayer(layer) ? 2 : 0;
  const int64_t bias_index = IsTransposedLayer(layer) ? 3 : 2;
  Value* x = call.Operand(data_index);
  std::optional<Filter> filter = x != nullptr ? FilterOf(layer) : std::nullopt;
  if (!filter) return nullptr;
  const bool has_one_scale = filter->scales.size() == 1;
  const bool is_signed =
      filter->FitsSigned(INT8_MIN) && !(has_one_scale && call.dtype == DType::kUInt8);
  if (!is_signed && !has_one_scale) return nullptr;

  const int64_t count = std::ssize(filter->channels);
  std::optional<std::vector<double>> bias = std::vector<double>(count);
  if (const Value* given = layer.optional_input(bias_index)) bias = RealsOf(given);
  if (!bias || std::ssize(*bias) != count) return nullptr;
  for (int64_t c = 0; c < count && !shift.empty(); ++c) (*bias)[c] += shift[c % std::ssize(shift)];
  filter->RaiseTinyScales(b, *bias, GridOf(x)->scale, call.grid.scale / 16);
  std::vector<double> sum_scales;
  for (const double scale : filter->scales)
    sum_scales.push_back(static_cast<float>(scale * GridOf(x)->scale));
  Ints sums;
  for (int64_t c = 0; c < count; ++c) {
    const double scale = sum_scales[c % std::ssize(sum_scales)];
    if (!IsUsableScale(scale)) return nullptr;
    const double wanted = (*bias)[c];
    const double steps = std::nearbyint(wanted / scale);
    // XNNPACK has no multiplier from 256 on. TFLite's own kernels shift the sum left by the
    // exponent of a multiplier above 1, in 32 bits.
    const double multiplier = scale / call.grid.scale;
    const double reach =
        std::abs(steps) + UINT8_MAX * static_cast<double>(filter->channels[c].sum_of_magnitudes);
    const bool fits = multiplier < 255 && reach * std::max(1.0, 2 * multiplier) <= INT32_MAX &&
                      std::abs(steps * scale - wanted) <= call.grid.scale / 4;
    if (!fits) return nullptr;
    sums.push_back(static_cast<int64_t>(steps));
  }

  const DType dtype = is_signed ? DType::kInt8 : DType::kUInt8;
  Values inputs = layer.inputs();
  inputs.resize(bias_index + 1);
  inputs[data_index] = InSign(b, x, dtype);
  inputs[1] = is_signed ? filter->Packed(b, layer) : InSign(b, filter->scaled, dtype);
  if (inputs[1] == nullptr) return nullptr;
  inputs[bias_index] = WithScales(b, b.Constant(Tensor::FromInts(DType::kInt32, {count}, sums)),
                                  sum_scales, Ints(sum_scales.size(), 0));
  return call.As(call.op(), inputs, inputs[data_index], call.grid);
}

// XNNPACK has no such kernel for depthwise filters, and TFLite none for groups. TFLite's kernels
// for x86 negate weights in 8 bits, which fails for -128.
Value* IntegerLayers::Hybrid(Builder& b, const Node& layer) {
  const std::string_view op = EmittedOp(layer).value_or("");
  if (!IsOneOf(op, {"Conv2D", "FullyConnected"}) || ScaledBelow(layer.input(1)) == nullptr ||
      !layer.input(1)->producer()->attributes.Has(kMeetsRoundedData) ||
      (op == "Conv2D" && !layer.input(0)->dim(3).SameAs(layer.input(1)->dim(3)))) {
    return nullptr;
  }
  const std::optional<Filter> filter = FilterOf(layer);
  if (!filter || !filter->FitsSigned(-INT8_MAX)) return nullptr;
  Values inputs = layer.inputs();
  inputs[1] = filter->Centered(b);
  return inputs[1] != nullptr ? Emit(b, op, inputs, layer.output()->type, layer.attributes)
                              : nullptr;
}

DType TypeForLevels(const Graph& graph) {
  int64_t lead_of_unsigned = 0;
  for (const Node& node : graph.nodes()) {
    const Node* weights =
        IntegerKernelOf(node) == IntegerKernel::kLayer ? NarrowWeights(node.input(1)) : nullptr;
    if (weights == nullptr) continue;
    const Tensor& levels = *weights->input(0)->constant();
    if (!ConstantScalar(weights->input(1))) {
      lead_of_unsigned -= levels.size();
    } else if (ConstantScalar(weights->input(2)) != OffsetOf(levels.dtype())) {
      lead_of_unsigned += levels.size();
    }
  }
  return lead_of_unsigned > 0 ? DType::kUInt8 : DType::kInt8;
}

}  // namespace tf2onnx
