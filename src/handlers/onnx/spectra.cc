#include <algorithm>

#include "base/checked_math.h"
#include "base/limits.h"
#include "handlers/onnx/arguments.h"
#include "handlers/onnx/fourier.h"
#include "handlers/onnx/given_axes.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/windows.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

Value* WithKnownParts(Value* signal) {
  if (signal->rank() < 2) FailInvalid("it can't transform ", ToString(signal->type));
  const Dim parts = signal->dim(-1);
  if (!parts.is_static())
    Fail(ErrorKind::kNotStatic, "its last size, which tells real from complex, must be known");
  if (!parts.Is(1) && !parts.Is(2)) FailInvalid("it can't transform ", ToString(signal->type));
  return signal;
}

Value* Dft(NodeContext& node) {
  Builder& b = node.builder();
  Value* signal = WithKnownParts(node.input(0));
  const int64_t rank = signal->rank();
  Value* given_length = node.optional_input(1) != nullptr ? b.Int64(node.scalar_input(1)) : nullptr;
  const bool gives_reals = node.flag("inverse") && node.flag("onesided");
  Ints allowed = Iota(0, rank - 1);
  if (gives_reals && given_length == nullptr)
    std::erase_if(allowed, [&](int64_t axis) { return signal->dim(axis).Is(1); });
  Value* given_axis = node.optional_input(2) != nullptr
                          ? node.scalar_input(2)
                          : b.Scalar(DType::kInt64, node.attr_or<int64_t>("axis", -2));
  return AlongGivenAxis(b, given_axis, rank, allowed, [&](Builder& in, int64_t axis) {
    Value* size = SizeAlong(in, signal, axis);
    Value* own_length = gives_reals ? in.Mul(in.Sub(size, 1), 2) : size;
    const Fourier fourier = {given_length != nullptr ? given_length : own_length,
                             node.flag("inverse"), node.flag("onesided")};
    Ints order = MovingLast(axis, rank - 1);
    order.push_back(rank - 1);
    return in.Transpose(Transformed(in, in.Transpose(signal, order), fourier), Inverse(order));
  });
}

// Frames that overlap a few times are rows of `step` points, side by side with their successors.
Value* FramesBySlicing(Builder& b, Value* signal, Value* count, int64_t length, int64_t step) {
  const int64_t spanned = CeilDiv(length, step);
  const int64_t parts = signal->dim(2).value();
  Value* rows = b.Add(count, spanned - 1);
  signal = PaddedFrom(b, signal, 1, b.Vector({0}), b.Vector({spanned * step - length}));
  signal = b.Slice(signal, b.Vector({0}), b.Mul(rows, step), {1});
  signal = b.Reshape(signal, b.Concat({b.Sizes(signal, {0}), rows, b.Vector({step * parts})}));
  Values pieces;
  for (int64_t i = 0; i < spanned; ++i)
    pieces.push_back(b.Slice(signal, 1, i, i + 1 < spanned ? i + 1 - spanned : INT32_MAX));
  Value* frames = b.Slice(b.Concat(pieces, 2), 2, 0, length * parts);
  return b.Reshape(frames, b.Concat({b.Sizes(frames, {0, 1}), b.Vector({length, parts})}));
}

// [batch, frames, length, parts].
Value* FramesOf(Builder& b, Value* signal, Value* length, Value* step) {
  constexpr double kMostOverlaps = 32;
  const auto int32 = [&](Value* x) { return b.Cast(x, DType::kInt32); };
  Value* slack = b.Sub(b.Sizes(signal, {1}), length);
  Value* count = b.Int64(b.Div(int32(b.Max(b.Add(slack, step), 0)), int32(step)));
  const std::optional<double> points = ConstantScalar(length);
  const std::optional<double> hop = ConstantScalar(step);
  if (points && hop && *points <= *hop * kMostOverlaps) {
    return FramesBySlicing(b, signal, count, static_cast<int64_t>(*points),
                           static_cast<int64_t>(*hop));
  }
  Value* starts = b.Unsqueeze(int32(b.Mul(b.Iota(count), step)), {1});
  return b.Gather(signal, b.Add(starts, int32(b.Iota(length))), 1);
}

Value* Stft(NodeContext& node) {
  Builder& b = node.builder();
  Value* signal = node.input(0);
  // PyTorch's exporters leave out the axis of the parts, which ONNX Runtime accepts.
  if (signal->rank() == 2) signal = b.Unsqueeze(signal, {2});
  signal = WithKnownParts(b.Refine(signal, Dims(3)));
  Value* step = b.Int64(node.scalar_input(1));
  Value* window = node.optional_input(2);
  if (window != nullptr) window = b.Refine(window, Dims(1));
  Value* length = window != nullptr                   ? SizeAlong(b, window, 0)
                  : node.optional_input(3) != nullptr ? b.Int64(node.scalar_input(3))
                                                      : SizeAlong(b, signal, 1);
  if (const std::optional<Ints> stated = ConstantInts(node.optional_input(3));
      stated && stated->size() == 1 && window != nullptr) {
    b.Refine(window, Dims{stated->at(0)});
    length = b.Scalar(DType::kInt64, stated->at(0));
  }
  for (const Value* each : {step, length}) {
    const double number = ConstantScalar(each).value_or(1);
    if (number < 1 || number > INT32_MAX / 4) FailInvalid("its step or its length is ", number);
  }
  if (ConstantScalar(b.Sub(SizeAlong(b, signal, 1), length)).value_or(0) < 0)
    FailInvalid("its frames are longer than ", ToString(signal->type));

  const Fourier fourier = {.length = length, .is_onesided = node.flag("onesided")};
  Value* matrix = FourierMatrix(b, fourier, signal->dim(2).value(), signal->dtype());
  // TFLite's kernels hold a stride in 16 bits.
  if (matrix == nullptr || ConstantScalar(step).value_or(INT32_MAX) > INT16_MAX) {
    Value* frames = FramesOf(b, signal, length, step);
    if (window != nullptr) frames = b.Mul(frames, b.Unsqueeze(window, {1}));
    return Transformed(b, frames, fourier);
  }
  if (window != nullptr) matrix = b.Mul(matrix, b.Unsqueeze(window, {1, 2}));
  const SlidingWindow frame({{"strides", *ConstantInts(step)}}, {matrix->dim(0).value()}, 3);
  Value* y = b.Op("Conv", {b.Transpose(signal, {0, 2, 1}), b.Transpose(matrix, {2, 1, 0})},
                  frame.ToAttributes());
  y = b.Transpose(y, {0, 2, 1});
  return b.Reshape(y, b.Concat({b.Sizes(y, {0, 1}), b.Vector({matrix->dim(2).value() / 2, 2})}));
}

// The frequency bins where the triangles begin, peak and end. They are evenly spaced in mels, which
// are a multiple of log(1 + hertz / 700).
Value* MelCorners(const NodeContext& node) {
  constexpr double kBreakFrequency = 700;
  Builder& b = node.builder();
  const bool is_folded = std::ranges::all_of(
      node.inputs(), [](const Value* each) { return each->constant() != nullptr; });
  const bool is_wide = is_folded || node.target().runtime != Runtime::kLiteRt;
  const DType dtype = is_wide ? DType::kFloat64 : DType::kFloat32;
  const auto number = [&](int64_t index) { return b.Cast(node.scalar_input(index), dtype); };
  const auto mels = [&](int64_t index) {
    return b.Op("Log", {b.Add(b.Div(number(index), kBreakFrequency), 1)});
  };
  Value* count = b.Add(b.Int64(node.scalar_input(0)), 2);
  Value* step = b.Div(b.Sub(mels(4), mels(3)), b.Cast(count, dtype));
  Value* growth = b.Op("Exp", {b.Mul(b.Cast(b.Iota(count), dtype), step)});
  // In this form the first corner is exactly the lower edge.
  Value* hertz = b.Add(number(3), b.Mul(b.Add(number(3), kBreakFrequency), b.Sub(growth, 1)));
  Value* bins = b.Op("Floor", {b.Div(b.Mul(b.Add(number(1), 1), hertz), number(2))});
  return b.Cast(b.Max(bins, 0), DType::kFloat32);
}

Value* MelWeightMatrix(NodeContext& node) {
  Builder& b = node.builder();
  const DType dtype = ElementTypeOf(node.attr<int64_t>("output_datatype"));
  if (!IsNumberOrBool(dtype)) FailInvalid("it can't give ", NameOf(dtype));
  for (const int64_t index : {0, 1}) {
    const double count = ConstantScalar(node.scalar_input(index)).value_or(0);
    if (count < 0 || count > INT32_MAX) FailInvalid("it has a size of ", count);
  }
  const DType working = dtype == DType::kFloat64 ? dtype : DType::kFloat32;
  Value* corners = b.Cast(MelCorners(node), working);
  Value* peaks = b.Slice(corners, 0, 1, -1);
  Value* count = b.Add(DividedSizes(b, b.Int64(node.scalar_input(1)), {2}), 1);
  Value* bins = b.Unsqueeze(b.Cast(b.Iota(count), working), {1});
  // Folding does not let a tensor grow far, so this one starts at the size of the result.
  if (bins->constant() != nullptr && peaks->constant() != nullptr) {
    const Ints shape = {bins->dim(0).value(), peaks->dim(0).value()};
    if (ElementCount(shape) <= kLongestIndexList)
      bins = b.Constant(Expanded(*bins->constant(), shape));
  }
  Value* past = b.Sub(bins, peaks);
  Value* before = b.Div(past, b.Min(b.Sub(b.Slice(corners, 0, 0, -2), peaks), -1));
  Value* after = b.Div(past, b.Max(b.Sub(b.Slice(corners, 0, 2, INT32_MAX), peaks), 1));
  return b.Cast(b.Max(b.Sub(1, b.Max(before, after)), 0), dtype);
}

}  // namespace

void RegisterOnnxSpectra(Registry& registry) {
  registry.Add("DFT", Dft);
  registry.Add("STFT", Stft);
  registry.ComputeHalvesInFloat32({"DFT", "STFT"});
  registry.Limit({"DFT", "STFT"}, "the last size, 1 or 2, must be fixed");
  registry.Add("MelWeightMatrix", MelWeightMatrix);
}

}  // namespace tf2onnx
