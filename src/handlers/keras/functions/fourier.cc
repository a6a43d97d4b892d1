// Fourier transforms. Keras passes a complex tensor as its real and its imaginary part.

#include "handlers/keras/functions/fourier.h"

#include <cmath>
#include <numbers>

#include "base/limits.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/reductions.h"
#include "handlers/keras/functions/shaping.h"
#include "handlers/tensorflow_step.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx::functions {
namespace {

DType ComplexTypeFor(const Value* part) {
  return part->dtype() == DType::kFloat64 ? DType::kComplex128 : DType::kComplex64;
}

Value* JoinedParts(LayerCall& call) {
  const Values parts = call.argument(0, "x").tensors();
  if (parts.size() != 2 || parts[0] == nullptr || parts[1] == nullptr)
    FailInvalid("it takes a pair of tensors");
  return call.Tf("Complex", parts, {}, ComplexTypeFor(parts[0]));
}

Values SeparateParts(Builder& b, Value* pairs) {
  const int64_t last = pairs->rank() - 1;
  return {b.Gather(pairs, b.Scalar(DType::kInt64, 0), last),
          b.Gather(pairs, b.Scalar(DType::kInt64, 1), last)};
}

// A TensorFlow op whose first input is complex, which only the type of a source tensor can say.
Value* ComplexStep(const LayerCall& call, const char* op, const Values& inputs, DType result) {
  Graph scratch(Dialect::kKeras);
  Node& stand_in = *scratch.AddNode(op, call.node().source().name,
                                    {scratch.AddInput("x", {ComplexTypeFor(inputs[0]), {}})});
  return TensorFlowStep(call.node().For(stand_in, {inputs[0]}), op, inputs, {}, {result}).at(0);
}

Values ComplexTransform(LayerCall& call, const char* twin) {
  // The first versions record an axis, but always take the last.
  call.Ignore({"axis"});
  Value* pairs = JoinedParts(call);
  return SeparateParts(call.builder(), ComplexStep(call, twin, {pairs}, ComplexTypeFor(pairs)));
}

Values RealTransform(const LayerCall& call, Value* x, Value* length) {
  Builder& b = call.builder();
  Value* missing = b.Max(b.Sub(length, b.Sizes(x, {x->rank() - 1})), 0);
  Value* padded = PaddedFrom(b, x, x->rank() - 1, b.Vector({0}), missing);
  return SeparateParts(
      b, call.Tf("RFFT", {padded, b.Cast(length, DType::kInt32)}, {}, ComplexTypeFor(x)));
}

Value* InverseRealTransform(const LayerCall& call, Value* pairs, const Argument& given_length) {
  Builder& b = call.builder();
  RequireRank(pairs, 2);
  const int64_t axis = pairs->rank() - 2;
  Value* bins = b.Sizes(pairs, {axis});
  Value* length =
      given_length.is_none() ? b.Mul(b.Sub(bins, 1), 2) : IndexVector(call, given_length);
  Value* missing = b.Max(b.Sub(b.Add(b.Div(length, 2), 1), bins), 0);
  Value* padded = PaddedFrom(b, pairs, axis, b.Vector({0, 0}), b.Concat({missing, b.Vector({0})}));
  return ComplexStep(call, "IRFFT", {padded, b.Cast(length, DType::kInt32)}, pairs->dtype());
}

int64_t SampleCount(const Argument& setting) {
  if (setting.integer() < 1 || setting.integer() > kLongestIndexList)
    setting.Reject("a count of samples");
  return setting.integer();
}

Tensor CosineWindow(const Argument& kind, int64_t length, DType dtype) {
  const double level = kind.one_of({"hann", "hamming"}) == "hann" ? 0.5 : 0.54;
  // TensorFlow's periodic windows are symmetric if their length is odd.
  const auto period = static_cast<double>(length - length % 2);
  std::vector<double> weights(length, 1);
  for (int64_t i = 0; i < length && length > 1; ++i)
    weights[i] =
        level - (1 - level) * std::cos(2 * std::numbers::pi * static_cast<double>(i) / period);
  return Tensor::FromDoubles(dtype, {length}, weights);
}

// Centred in fft_length samples. Null for none.
Value* FrameWindow(LayerCall& call, DType dtype) {
  Builder& b = call.builder();
  const int64_t length = SampleCount(call.setting("sequence_length"));
  const int64_t spare = SampleCount(call.setting("fft_length")) - length;
  if (spare < 0) call.setting("fft_length").Reject("at least the sequence_length");
  const Argument kind = call.setting("window");
  if (kind.is_none()) return nullptr;
  Value* window = kind.is_text() ? b.Constant(CosineWindow(kind, length, dtype))
                                 : b.Cast(kind.tensor(dtype), dtype);
  return b.Pad(b.Refine(window, Dims{length}), b.Vector({spare / 2, spare - spare / 2}));
}

Values ShortTimeTransform(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  RequireRank(x, 1);
  const int64_t length = SampleCount(call.setting("fft_length"));
  if (call.setting("center").flag(true)) {
    Ints widths(2 * x->rank() - 2, 0);
    widths.insert(widths.end(), 2, length / 2);
    x = call.Tf("MirrorPad", {x, b.Reshape(b.Vector(widths), Ints{-1, 2})},
                {{"mode", std::string("REFLECT")}});
  }
  Value* frames = SlidingFrames(call, x, length, SampleCount(call.setting("sequence_stride")));
  if (Value* window = FrameWindow(call, x->dtype())) frames = b.Mul(frames, window);
  return RealTransform(call, frames, b.Vector({length}));
}

Value* InverseShortTimeTransform(LayerCall& call) {
  Builder& b = call.builder();
  const int64_t length = SampleCount(call.setting("fft_length"));
  const int64_t step = SampleCount(call.setting("sequence_stride"));
  Value* frames = InverseRealTransform(call, JoinedParts(call), call.setting("fft_length"));
  RequireRank(frames, 2);
  const int64_t overlaps = (length + step - 1) / step;
  if (overlaps > kMostUnrolledSteps) FailUnsupported("too many of its frames overlap");
  Value* spare = b.Vector({overlaps * step - length});
  const int64_t time = frames->rank() - 2;
  frames = PaddedFrom(b, frames, time + 1, b.Vector({0}), spare);
  if (Value* window = FrameWindow(call, frames->dtype())) {
    Value* rows = b.Reshape(PaddedFrom(b, window, 0, b.Vector({0}), spare), Ints{overlaps, step});
    Value* weights = AsVector(b, b.Div(rows, Reducer{call, {0}}("Sum", b.Mul(rows, rows))));
    frames = b.Mul(frames, weights);
  }
  // Piece i of each frame lands i steps after the frame's start.
  Values pieces;
  for (int64_t i = 0; i < overlaps; ++i) {
    pieces.push_back(PaddedFrom(b, b.Slice(frames, time + 1, i * step, (i + 1) * step), time,
                                b.Vector({i, 0}), b.Vector({overlaps - 1 - i, 0})));
  }
  Value* sum = call.Tf("AddN", pieces);
  Value* signal =
      b.Reshape(sum, b.Concat({b.Sizes(sum, Iota(0, time)), SizeBetween(b, sum, time, time + 2)}));
  const int64_t margin = call.setting("center").flag(true) ? length / 2 : 0;
  Value* whole = b.Sub(b.Sizes(signal, {time}), spare);
  const Argument wanted = call.setting("length");
  return b.Slice(signal, b.Vector({margin}),
                 wanted.is_none() ? b.Sub(whole, margin) : b.Min(whole, margin + wanted.integer()),
                 {time});
}

}  // namespace

Value* SlidingFrames(const LayerCall& call, Value* x, int64_t length, int64_t step) {
  Builder& b = call.builder();
  RequireRank(x, 1);
  if (length < 1 || length > kLongestIndexList || step < 1)
    FailInvalid("its frames need a length and a step");
  const int64_t last = x->rank() - 1;
  Value* count = b.Div(b.Max(b.Add(b.Sizes(x, {last}), step - length), 0), step);
  return b.Gather(
      x, b.Add(b.Unsqueeze(b.Mul(b.Iota(count), step), {1}), b.Iota(b.Vector({length}))), last);
}

void RegisterFourier(Registry& registry) {
  AddLayer(registry, "ops.ExtractSequences", [](LayerCall& call) {
    return SlidingFrames(call, FirstOperand(call), call.setting("sequence_length").integer(),
                         call.setting("sequence_stride").integer());
  });
  AddLayer(registry, "ops.FFT", [](LayerCall& call) { return ComplexTransform(call, "FFT"); });
  AddLayer(registry, "ops.FFT2", [](LayerCall& call) { return ComplexTransform(call, "FFT2D"); });
  AddLayer(registry, "ops.IFFT2", [](LayerCall& call) { return ComplexTransform(call, "IFFT2D"); });
  AddLayer(registry, "ops.IRFFT", [](LayerCall& call) {
    return InverseRealTransform(call, JoinedParts(call), call.setting("fft_length"));
  });
  AddLayer(registry, "ops.ISTFT", InverseShortTimeTransform);
  AddLayer(registry, "ops.RFFT", [](LayerCall& call) {
    Value* x = FirstOperand(call);
    RequireRank(x, 1);
    const Argument length = call.setting("fft_length");
    return RealTransform(
        call, x,
        length.is_none() ? call.builder().Sizes(x, {x->rank() - 1}) : IndexVector(call, length));
  });
  AddLayer(registry, "ops.STFT", ShortTimeTransform);
}

}  // namespace tf2onnx::functions
