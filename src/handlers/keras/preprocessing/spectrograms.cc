// MelSpectrogram and STFTSpectrogram.
#include <cmath>
#include <numbers>

#include "base/limits.h"
#include "handlers/keras/preprocessing/parts.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// The layer's window in the middle of a frame of `fft_length`.
std::vector<double> FrameWindow(LayerCall& call, const Argument& window, int64_t fft_length) {
  const Argument given = call.setting("sequence_length");
  const int64_t length = given.is_none() ? fft_length : SizeSetting(given, fft_length);
  std::vector<double> values;
  if (window.is_text()) {
    const double middle = window.one_of({"hann", "hamming"}) == "hann" ? 0.5 : 0.54;
    // TensorFlow's window is periodic only for an even length.
    const auto period = static_cast<double>(length - length % 2);
    for (int64_t i = 0; i < length; ++i) {
      const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
      values.push_back(length == 1 ? 1 : middle - (1 - middle) * std::cos(angle));
    }
  } else {
    const Tensor* numbers = window.tensor(DType::kFloat64)->constant();
    if (numbers == nullptr || numbers->shape() != Ints{length} || !IsNumberOrBool(numbers->dtype()))
      window.Reject("a name, or as many numbers as its sequence_length");
    values = numbers->ToDoubles();
  }
  values.insert(values.begin(), (fft_length - length) / 2, 0);
  values.resize(fft_length);
  return values;
}

// The squared magnitudes, with axes for frames and frequencies in place of the last.
Value* CenteredFramePowers(LayerCall& call, Value* x, int64_t fft_length) {
  Builder& b = call.builder();
  const int64_t last = x->rank() - 1;
  const int64_t stride = SizeSetting(call.setting("sequence_stride"), kLongestIndexList);
  if (x->dim(last).is_static() && x->dim(last).value() <= fft_length / 2)
    FailInvalid("its input must be longer than half of its fft_length");
  Ints pads(2 * x->rank());
  pads[2 * last] = pads[2 * last + 1] = fft_length / 2;
  x = call.Tf("MirrorPad", {x, b.Reshape(b.Vector(pads), {x->rank(), 2})},
              {{"mode", std::string("REFLECT")}});
  Value* count = b.Add(DividedSizes(b, b.Sub(b.Sizes(x, {last}), fft_length), {stride}), 1);
  Value* starts = b.Unsqueeze(b.Mul(b.Iota(count), stride), {1});
  Value* frames = b.Gather(x, b.Add(starts, b.Iota(b.Vector({fft_length}))), last);
  call.Ignore({"sequence_length"});
  if (const Argument window = call.setting("window"); !window.is_none()) {
    const std::vector<double> values = FrameWindow(call, window, fft_length);
    frames = b.Mul(frames, b.Constant(Tensor::FromDoubles(x->dtype(), {fft_length}, values)));
  }
  Value* spectrum = call.Tf("RFFT", {frames, b.Cast(b.Vector({fft_length}), DType::kInt32)}, {},
                            x->dtype() == DType::kFloat64 ? DType::kComplex128 : DType::kComplex64);
  return b.Reduce("ReduceSum", b.Mul(spectrum, spectrum), {last + 2}, false);
}

// A triangle over the frequencies for each band. The bands are equally wide in mel.
Tensor MelBands(LayerCall& call, int64_t frequencies, DType dtype) {
  const auto mel = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const int64_t bands =
      SizeSetting(call.setting("num_mel_bins"), kMostGrownBytes / SizeOf(dtype) / frequencies);
  const double nyquist = call.setting("sampling_rate").number() / 2;
  const double lowest = mel(call.setting("min_freq").number());
  const double highest = mel(call.setting("max_freq").number(std::trunc(nyquist)));
  const double step = (highest - lowest) / static_cast<double>(bands + 1);
  if (!std::isfinite(step) || step <= 0 || nyquist <= 0)
    FailInvalid("its max_freq must be above its min_freq");
  std::vector<double> weights(frequencies * bands);
  for (int64_t row = 1; row < frequencies; ++row) {
    const double hertz = nyquist * static_cast<double>(row) / static_cast<double>(frequencies - 1);
    const double place = (mel(hertz) - lowest) / step - 1;
    for (int64_t band = 0; band < bands; ++band)
      weights[row * bands + band] = std::max(0.0, 1 - std::abs(place - static_cast<double>(band)));
  }
  return Tensor::FromDoubles(dtype, {frequencies, bands}, weights);
}

// The floor lies `top_db` below the loudest value of the whole batch.
Value* InDecibels(LayerCall& call, Value* powers) {
  Builder& b = call.builder();
  const double least = call.setting("min_power").number();
  const double reference = std::max(std::abs(call.setting("ref_power").number()), least);
  Value* decibels = b.Mul(b.Op("Log", {b.Max(powers, least)}), 10 / std::numbers::ln10);
  decibels = b.Sub(decibels, 10 * std::log10(reference));
  Value* loudest = b.Reduce("ReduceMax", decibels, Iota(0, decibels->rank()), true);
  return b.Max(decibels, b.Sub(loudest, call.setting("top_db").number()));
}

Value* MelSpectrogramLayer(LayerCall& call) {
  Builder& b = call.builder();
  const DType result = call.policy().compute;
  const DType dtype = result == DType::kFloat64 ? result : DType::kFloat32;
  Value* x = b.Cast(call.Autocast(NumbersAsGiven(call)), dtype);
  if (x->rank() == 0 || !IsFloat(result)) FailInvalid("it takes a signal of floats");
  const int64_t fft_length = SizeSetting(call.setting("fft_length"), kLongestIndexList);
  Value* y = CenteredFramePowers(call, x, fft_length);
  if (const double exponent = call.setting("mag_exp").number(); exponent != 2)
    y = exponent == 1 ? b.Op("Sqrt", {y}) : b.Binary("Pow", y, exponent / 2);
  y = b.Op("MatMul", {y, b.Constant(MelBands(call, fft_length / 2 + 1, dtype))});
  call.Ignore({"min_power", "ref_power", "top_db"});
  if (call.setting("power_to_db").flag()) y = InDecibels(call, y);
  return b.Cast(b.Transpose(y, MovingLast(y->rank() - 2, y->rank())), result);
}

// Takes [batch, channels, samples], and gives [batch, channels, frames, frequencies].
Value* StftPart(LayerCall& call, Value* signals, const char* role) {
  Builder& b = call.builder();
  const int64_t length = SizeSetting(call.setting("frame_length"), kLongestIndexList);
  const Argument step = call.setting("frame_step");
  const int64_t stride =
      step.is_none() ? std::max<int64_t>(length / 2, 1) : SizeSetting(step, length);
  const bool pads = call.setting("padding").one_of({"valid", "same"}) == "same";
  Value* kernel = b.Cast(call.weight(role, Dims{length, 1, Dim()}), signals->dtype());
  Value* rows = b.Reshape(signals, b.Concat({SizeBetween(b, signals, 0, 2), b.Vector({1}),
                                             b.Sizes(signals, {2}), b.Vector({1})}));
  Value* y = call.Tf(
      "Conv2D", {rows, b.Unsqueeze(kernel, {0})},
      {{"strides", Ints{1, 1, stride, 1}}, {"padding", std::string(pads ? "SAME" : "VALID")}});
  return b.Reshape(y, b.Concat({b.Sizes(signals, {0, 1}), b.Sizes(y, {2, 3})}));
}

Value* StftInMode(LayerCall& call, Value* signals) {
  constexpr double kLeastPower = 1e-7;
  Builder& b = call.builder();
  const std::string mode =
      call.setting("mode").one_of({"log", "magnitude", "psd", "real", "imag", "angle", "stft"});
  if (mode == "imag") return StftPart(call, signals, "imag_kernel");
  Value* real = StftPart(call, signals, "real_kernel");
  if (mode == "real") return real;
  Value* imaginary = b.Refine(StftPart(call, signals, "imag_kernel"), real->dims());
  if (mode == "angle") return call.Tf("Atan2", {imaginary, real});
  if (mode == "stft") return b.Concat({real, imaginary}, 3);
  Value* power = b.Add(b.Mul(real, real), b.Mul(imaginary, imaginary));
  if (mode == "psd") {
    // All frequencies but the first and the last stand for their negatives too.
    Value* places = b.Iota(b.Sizes(power, {3}));
    Value* is_inner = b.And(b.Less(0, places), b.Less(places, b.Sub(b.Sizes(power, {3}), 1)));
    return b.Mul(power, b.Add(b.Cast(is_inner, power->dtype()), 1));
  }
  Value* magnitude = b.Op("Sqrt", {b.Max(power, kLeastPower)});
  return mode == "log" ? b.Op("Log", {magnitude}) : magnitude;
}

Value* StftSpectrogramLayer(LayerCall& call) {
  Builder& b = call.builder();
  // These gave the kernels their first values.
  call.Ignore({"fft_length", "periodic", "scaling", "window"});
  Value* x = call.input();
  if (x->rank() != 3 || !IsFloat(x->dtype()))
    FailInvalid("it takes floats with three axes, not ", ToString(x->type));
  const bool is_last =
      call.setting("data_format").one_of({"channels_last", "channels_first"}) == "channels_last";
  Value* y = StftInMode(call, is_last ? b.Transpose(x, {0, 2, 1}) : x);
  if (call.setting("expand_dims").flag()) return is_last ? b.Transpose(y, {0, 2, 3, 1}) : y;
  y = b.Transpose(y, {0, 2, 1, 3});
  y = b.Reshape(y, b.Concat({b.Sizes(y, {0, 1}), SizeBetween(b, y, 2, 4)}));
  return is_last ? y : b.Transpose(y, {0, 2, 1});
}

}  // namespace

void RegisterKerasSpectrograms(Registry& registry) {
  AddLayer(registry, "MelSpectrogram", MelSpectrogramLayer);
  AddLayer(registry, "STFTSpectrogram", StftSpectrogramLayer);
}

}  // namespace tf2onnx
