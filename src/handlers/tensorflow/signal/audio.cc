// The features of TensorFlow's speech command models.
#include <bit>
#include <cmath>

#include "handlers/registry.h"
#include "handlers/tensorflow/signal/dft.h"

namespace tf2onnx {
namespace {

Value* Double(Builder& b, Value* x) { return b.Cast(x, DType::kFloat64); }

int64_t CountAttribute(const NodeContext& node, std::string_view name, int64_t lowest) {
  constexpr int64_t kHighest = int64_t{1} << 30;
  const int64_t count = node.attr<int64_t>(name);
  if (count < lowest || count > kHighest) FailInvalid("its ", name, " can't be ", count);
  return count;
}

// In float64, like TensorFlow's: the logarithm in an Mfcc would magnify the noise in quiet bins.
Value* AudioSpectrogram(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t size = CountAttribute(node, "window_size", 2);
  const int64_t stride = CountAttribute(node, "stride", 1);
  Value* samples = Double(b, b.Transpose(node.input_of_rank(0, 2), {1, 0}));
  Value* frame_count = b.Div(b.Max(b.Add(b.Sizes(samples, {1}), stride - size), 0), stride);
  Value* starts = b.Unsqueeze(b.Mul(b.Iota(frame_count), stride), {1});
  Value* offsets = b.Iota(b.Vector({size}));
  Value* cosine = RootsOfUnity(b, offsets, b.Vector({size}), DType::kFloat64).real;
  Value* hann = b.Sub(0.5, b.Mul(cosine, 0.5));
  Value* frames = b.Mul(b.Gather(samples, b.Add(starts, offsets), 1), hann);

  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size)));
  const Parts z = RealDft(node, b.Pad(frames, b.Vector({0, 0, 0, 0, 0, length - size})));
  Value* power = b.Cast(b.Add(b.Mul(z.real, z.real), b.Mul(z.imag, z.imag)), DType::kFloat32);
  return node.attr<bool>("magnitude_squared") ? power : b.Op("Sqrt", {power});
}

// A [frequencies, channels] matrix of triangular filters, evenly spaced in mels. Each reaches to
// its neighbours' peaks.
Value* MelFilters(Builder& b, Value* frequencies, double lowest, double highest, int64_t channels) {
  const auto mel = [&](const Operand& hertz) {
    return b.Op("Log", {b.Add(b.Div(b.Scalar(DType::kFloat64, hertz), 700), 1)});
  };
  Value* spacing = b.Div(b.Sub(mel(highest), mel(lowest)), channels + 1);
  Value* places = b.Unsqueeze(b.Div(b.Sub(mel(frequencies), mel(lowest)), spacing), {1});
  Value* peaks = Double(b, b.Add(b.Iota(b.Vector({channels})), 1));
  Value* heights = b.Sub(1, b.Op("Abs", {b.Sub(places, peaks)}));
  return b.Op("Relu", {b.Cast(heights, DType::kFloat32)});
}

// [channels, coefficients], for a cosine transform of type II.
Value* CosineMatrix(Builder& b, int64_t channels, int64_t coefficients) {
  Value* odd = b.Unsqueeze(b.Add(b.Mul(b.Iota(b.Vector({channels})), 2), 1), {1});
  Value* exponents = b.Mul(odd, b.Iota(b.Vector({coefficients})));
  Value* cosines = RootsOfUnity(b, exponents, b.Vector({4 * channels}), DType::kFloat32).real;
  return b.Mul(cosines, std::sqrt(2.0 / channels));
}

Value* Mfcc(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t channels = CountAttribute(node, "filterbank_channel_count", 1);
  const int64_t coefficients = CountAttribute(node, "dct_coefficient_count", 1);
  const double lowest = node.attr<float>("lower_frequency_limit");
  const double highest = node.attr<float>("upper_frequency_limit");
  if (coefficients > channels) FailInvalid("it has more coefficients than channels");
  if (!(0 <= lowest && lowest < highest)) FailInvalid("its frequency limits make no range");

  Value* power = node.input_of_rank(0, 3);
  Value* bins = b.Sizes(power, {2});
  Value* nyquist = b.Mul(Double(b, node.input_of_rank(1, 0)), 0.5);
  Value* bin_width = b.Div(nyquist, Double(b, b.Sub(bins, 1)));
  Value* first = b.Int64(b.Add(b.Div(lowest, bin_width), 1.5));
  Value* last = b.Int64(b.Div(highest, bin_width));
  const auto in_range = [&](Value* x) {
    return b.Slice(x, first, b.Add(last, 1), {x->rank() - 1});
  };
  Value* frequencies = b.Mul(Double(b, in_range(b.Iota(bins))), bin_width);
  Value* energies = b.Op("MatMul", {b.Op("Sqrt", {in_range(power)}),
                                    MelFilters(b, frequencies, lowest, highest, channels)});

  constexpr double kLeastEnergy = 1e-12;
  // TensorFlow gives zeros where the spectrum ends below the upper limit.
  Value* fits = b.Cast(b.Less(last, bins), DType::kFloat32);
  return b.Op("MatMul", {b.Op("Log", {b.Max(energies, kLeastEnergy)}),
                         b.Mul(CosineMatrix(b, channels, coefficients), fits)});
}

}  // namespace

void RegisterAudio(Registry& registry) {
  registry.Add("AudioSpectrogram", AudioSpectrogram);
  registry.Add("Mfcc", Mfcc);
}

}  // namespace tf2onnx
