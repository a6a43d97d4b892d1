// Fourier transforms over the last one, two or three axes.
#include "handlers/registry.h"
#include "handlers/tensorflow/signal/dft.h"
#include "ir/axes.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

int64_t AxisCount(const NodeContext& node) {
  if (node.op().ends_with("3D")) return 3;
  return node.op().ends_with("2D") ? 2 : 1;
}

// The axes count from the end.
Parts AlongAxes(NodeContext& node, Parts z, const Ints& axes) {
  const auto transform = node.op().starts_with("I") ? InverseDft : Dft;
  for (const int64_t axis : axes) {
    const auto swap = [&](Value* part) { return SwapWithLastAxis(node.builder(), part, axis); };
    z = MapParts(transform(node, MapParts(z, swap)), swap);
  }
  return z;
}

Value* ComplexTransform(NodeContext& node) {
  return JoinParts(node.builder(), AlongAxes(node, InputParts(node, 0), Iota(-AxisCount(node), 0)));
}

// One vector of one int64 for each transformed axis.
Values Lengths(NodeContext& node) {
  Builder& b = node.builder();
  Value* all = b.Int64(b.Refine(node.input(1), Dims{AxisCount(node)}));
  Values lengths;
  const Dims elements = *ElementsOf(all);
  for (const Dim& known : elements) {
    if (known.is_static() && known.value() < 0) FailInvalid("its fft_length can't be negative");
    lengths.push_back(b.Gather(all, b.Vector({std::ssize(lengths)})));
  }
  return lengths;
}

// TensorFlow cuts the last axes to these sizes, and rejects an input that is shorter.
Value* CutTo(Builder& b, Value* x, const Values& sizes) {
  int64_t axis = -std::ssize(sizes);
  for (Value* size : sizes) {
    const int64_t resolved = ResolveAxis(axis++, x);
    const Dim known = ElementsOf(size)->at(0);
    x = b.RefineAxis(b.Slice(x, b.Vector({0}), size, {resolved}), resolved, known);
  }
  return x;
}

Value* FromRealSignal(NodeContext& node) {
  Builder& b = node.builder();
  const Values lengths = Lengths(node);
  const int64_t count = std::ssize(lengths);
  Parts z = AlongAxes(node, RealDft(node, CutTo(b, node.input(0), lengths)), Iota(-count, -1));
  // Some bins are real. Rounding noise or a -0 there would turn an angle of pi into -pi.
  Value* is_real = b.Scalar(z.imag->dtype(), 1);
  for (int64_t i = 0; i < count; ++i) {
    Value* bins = i == count - 1 ? BinCount(b, lengths[i]) : lengths[i];
    is_real = b.Mul(b.Unsqueeze(is_real, {i}), RealBins(b, bins, lengths[i], z.imag->dtype()));
  }
  z.imag = b.Sub(z.imag, b.Mul(z.imag, is_real));
  return JoinParts(b, z);
}

Value* ToRealSignal(NodeContext& node) {
  Builder& b = node.builder();
  Values sizes = Lengths(node);
  Value* length = sizes.back();
  sizes.back() = BinCount(b, length);
  const Parts z = MapParts(InputParts(node, 0), [&](Value* part) { return CutTo(b, part, sizes); });
  return InverseRealDft(node, AlongAxes(node, z, Iota(-std::ssize(sizes), -1)), length);
}

}  // namespace

void RegisterFourierTransforms(Registry& registry) {
  registry.Add({"FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D"}, ComplexTransform,
               Operands::kComplex);
  registry.Add({"RFFT", "RFFT2D", "RFFT3D"}, FromRealSignal, Operands::kComplex);
  registry.Add({"IRFFT", "IRFFT2D", "IRFFT3D"}, ToRealSignal, Operands::kComplex);
}

}  // namespace tf2onnx
