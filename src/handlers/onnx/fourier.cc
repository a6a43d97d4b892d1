#include "handlers/onnx/fourier.h"

#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// Enough for 512 real points and their 257 frequencies, or for 256 complex ones.
constexpr int64_t kLargestFourierMatrix = int64_t{512} * 514;

std::optional<int64_t> FixedLength(const Value* length) {
  const std::optional<Ints> known = ConstantInts(length);
  if (!known) return std::nullopt;
  if (known->at(0) < 1) FailInvalid("its length is ", known->at(0));
  if (known->at(0) > INT32_MAX / 4) FailUnsupported("a length of ", known->at(0), " is too long");
  return known->at(0);
}

// The first and the middle frequency of a real signal are real. Where one is negative, the atan2
// that PyTorch exports gives a phase of -pi, and not PyTorch's own pi. ONNX Runtime's rounding
// hides that unless the length is a power of two, and vocoders rely on it. So there the imaginary
// part is this multiple of the real one.
double TiltOfRealFrequencies(std::optional<int64_t> length) {
  return length && std::has_single_bit(static_cast<uint64_t>(*length)) ? 0 : -0x1p-50;
}

// Exact at quarter turns, so that parts which must be 0 are.
std::complex<double> RootOfUnity(int64_t power, int64_t order) {
  constexpr std::array<std::complex<double>, 4> kQuarters = {{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  power %= order;
  if (4 * power % order == 0) return kQuarters[4 * power / order];
  return std::polar(1.0,
                    2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(order));
}

// Gives `x` these sizes in place of its last `replaced` ones.
Value* WithLastSizes(Builder& b, Value* x, int64_t replaced, const Values& sizes) {
  Values parts = {b.Sizes(x, Iota(0, x->rank() - replaced))};
  for (Value* size : sizes) parts.push_back(AsVector(b, size));
  return b.Reshape(x, b.Concat(parts));
}

// `matrix` is as FourierMatrix() gives it, and `points` the number of those that result.
Value* TimesMatrix(Builder& b, Value* signal, Value* matrix, Value* points, int64_t result_parts) {
  Value* depth = SizeBetween(b, matrix, 0, 2);
  Value* y = b.Op("MatMul", {WithLastSizes(b, signal, 2, {depth}),
                             b.Reshape(matrix, b.Concat({depth, b.Sizes(matrix, {2})}))});
  return WithLastSizes(b, y, 1, {points, b.Vector({result_parts})});
}

Value* CutOrPadded(Builder& b, Value* signal, Value* length) {
  const int64_t axis = signal->rank() - 2;
  Value* wanted = AsVector(b, length);
  const std::optional<int64_t> known = FixedLength(length);
  signal =
      PaddedFrom(b, signal, axis, b.Vector({0}), b.Max(b.Sub(wanted, b.Sizes(signal, {axis})), 0));
  signal = b.Slice(signal, b.Vector({0}), wanted, {axis});
  return known ? b.RefineAxis(signal, axis, *known) : signal;
}

Value* PartOf(Builder& b, Value* x, int64_t part) {
  return b.Slice(x, x->rank() - 1, part, part + 1);
}

Value* TimesI(Builder& b, Value* x) {
  return b.Concat({b.Op("Neg", {PartOf(b, x, 1)}), PartOf(b, x, 0)}, x->rank() - 1);
}

// `y` is complex.
Value* ComplexProduct(Builder& b, Value* x, Value* y) {
  if (x->dim(-1).Is(1)) return b.Mul(x, y);
  return b.Add(b.Mul(PartOf(b, x, 0), y), b.Mul(PartOf(b, x, 1), TimesI(b, y)));
}

// Transforms of both sides, whose signals have just their length.
class LongTransform {
 public:
  LongTransform(Builder& b, DType dtype, bool is_inverse)
      : b_(b), dtype_(dtype), is_inverse_(is_inverse) {}

  Value* Run(Value* signal, Value* length) const {
    const std::optional<int64_t> known = FixedLength(length);
    if (!known) return ByChirps(signal, length);
    auto factor = static_cast<int64_t>(std::sqrt(*known));
    while (*known % factor != 0) --factor;
    if (factor == 1 || *known <= kLongestUndivided) {
      Value* matrix = FourierMatrix(b_, {length, is_inverse_}, signal->dim(-1).value(), dtype_);
      return matrix != nullptr ? TimesMatrix(b_, signal, matrix, length, 2)
                               : ByChirps(signal, length);
    }
    return InTwoSteps(signal, b_.Scalar(DType::kInt64, *known / factor),
                      b_.Scalar(DType::kInt64, factor));
  }

 private:
  // Up to here a step's matrix is small, and quicker than two more steps.
  static constexpr int64_t kLongestUndivided = 128;

  // The roots of unity with these powers, which turn as this transform's do.
  Value* Roots(Value* powers, Value* order) const {
    Value* step = b_.Div((is_inverse_ ? 2 : -2) * std::numbers::pi, b_.Cast(order, dtype_));
    Value* angles = b_.Mul(b_.Cast(b_.Binary("Mod", powers, order), dtype_), step);
    angles = b_.Unsqueeze(angles, {angles->rank()});
    return b_.Concat({b_.Op("Cos", {angles}), b_.Op("Sin", {angles})}, powers->rank());
  }

  Value* Products(Value* rows, Value* columns) const {
    return b_.Mul(b_.Unsqueeze(b_.Iota(rows), {1}), b_.Iota(columns));
  }

  Value* Scaled(Value* x, Value* length) const {
    return is_inverse_ ? b_.Div(x, b_.Cast(length, dtype_)) : x;
  }

  // A length that is not known here is a square root, so its matrix is no larger than the signal.
  Value* Step(Value* signal, Value* length) const {
    if (length->constant() != nullptr) return Run(signal, length);
    Value* roots = WithLastSizes(b_, Scaled(Roots(Products(length, length), length), length), 2,
                                 {b_.Vector({1}), length, b_.Vector({2})});
    Value* matrix = b_.Concat({roots, TimesI(b_, roots)}, 1);
    return TimesMatrix(b_, signal, WithLastSizes(b_, matrix, 2, {b_.Mul(length, 2)}), length, 2);
  }

  // Cooley and Tukey's: the signal is a matrix, whose columns and then rows are transformed.
  Value* InTwoSteps(Value* signal, Value* rows, Value* columns) const {
    const int64_t outer = signal->rank() - 2;
    Value* length = b_.Mul(rows, columns);
    const auto turned = [&](Value* x) { return b_.Transpose(x, {0, 2, 1, 3}); };
    Value* x =
        b_.Reshape(signal, b_.Concat({SizeBetween(b_, signal, 0, outer), AsVector(b_, rows),
                                      AsVector(b_, columns), b_.Sizes(signal, {outer + 1})}));
    x = Step(turned(x), rows);
    x = ComplexProduct(b_, x, Roots(Products(columns, rows), length));
    x = turned(Step(turned(x), columns));
    return b_.Reshape(
        x, b_.Concat({b_.Sizes(signal, Iota(0, outer)), AsVector(b_, length), b_.Vector({2})}));
  }

  // Bluestein's, for any length: j * k is (j^2 + k^2 - (k - j)^2) / 2, which makes the transform a
  // convolution. That is computed by transforms of a square length.
  Value* ByChirps(Value* signal, Value* length) const {
    Value* twice = b_.Mul(length, 2);
    Value* side = b_.Add(b_.Int64(b_.Op("Sqrt", {b_.Cast(twice, DType::kFloat32)})), 1);
    Value* area = b_.Mul(side, side);
    Value* places = b_.Iota(length);
    Value* chirp = Roots(b_.Mul(places, places), twice);
    places = b_.Iota(area);
    Value* distances = b_.Min(places, b_.Sub(area, places));
    Value* filter = Roots(b_.Op("Neg", {b_.Mul(distances, distances)}), twice);

    const LongTransform forth(b_, dtype_, /*is_inverse=*/false);
    const LongTransform back(b_, dtype_, /*is_inverse=*/true);
    Value* x =
        forth.InTwoSteps(CutOrPadded(b_, ComplexProduct(b_, signal, chirp), area), side, side);
    x = ComplexProduct(b_, x, forth.InTwoSteps(filter, side, side));
    x = CutOrPadded(b_, back.InTwoSteps(x, side, side), length);
    return ComplexProduct(b_, x, Scaled(chirp, length));
  }

  Builder& b_;
  DType dtype_;
  bool is_inverse_;
};

}  // namespace

Value* FourierMatrix(Builder& b, const Fourier& fourier, int64_t parts, DType dtype) {
  const std::optional<int64_t> known = FixedLength(fourier.length);
  if (!known) return nullptr;
  const int64_t length = *known;
  const bool is_inverse = fourier.is_inverse;
  const bool gives_reals = is_inverse && fourier.is_onesided;
  const int64_t points = gives_reals ? length / 2 + 1 : length;
  const int64_t results = fourier.is_onesided && !is_inverse ? length / 2 + 1 : length;
  const int64_t width = gives_reals ? results : 2 * results;
  if (points * parts * width > kLargestFourierMatrix) return nullptr;
  const Ints shape = {points, parts, width};
  const double tilt = TiltOfRealFrequencies(length);
  const auto fill = [=](char* out) {
    std::vector<double> elements;
    for (int64_t row = 0; row < points * parts; ++row) {
      const int64_t point = row / parts;
      // A frequency of one side also stands for its mirror image, unless it is that itself.
      const double copies = gives_reals && 2 * point % length != 0 ? 2 : 1;
      const std::complex<double> unit = row % parts == 0 ? 1 : std::complex<double>(0, 1);
      for (int64_t result = 0; result < results; ++result) {
        const std::complex<double> root = RootOfUnity(point * result, length);
        const std::complex<double> element =
            unit * (is_inverse ? root * copies / static_cast<double>(length) : std::conj(root));
        elements.push_back(element.real());
        const bool is_real = parts == 1 && 2 * result % length == 0;
        if (!gives_reals) elements.push_back(is_real ? tilt * element.real() : element.imag());
      }
    }
    Tensor::FromDoubles(dtype, shape, elements).CopyTo(out);
  };
  // Equal transforms share their matrix. Derived() keeps track of those in a large source.
  thread_local const Tensor source =
      Tensor::Splat(Tensor::FromInts(DType::kInt8, {}, {0}), {Tensor::kSmallBytes + 1});
  const std::string how = absl::StrCat("Fourier ", length, " ", parts, " ", is_inverse, " ",
                                       fourier.is_onesided, " ", NameOf(dtype));
  return b.Constant(Tensor::Derived(how, {source}, Tensor::Computed(dtype, shape, {}, fill)));
}

Value* Transformed(Builder& b, Value* signal, const Fourier& fourier) {
  const DType dtype = signal->dtype();
  Value* length = fourier.length;
  Value* one_side = b.Add(b.Reshape(DividedSizes(b, length, {2}), Ints{}), 1);
  const bool gives_reals = fourier.is_inverse && fourier.is_onesided;
  const bool gives_one_side = !fourier.is_inverse && fourier.is_onesided;
  Value* matrix = FourierMatrix(b, fourier, signal->dim(-1).value(), dtype);
  signal = CutOrPadded(b, signal, gives_reals ? one_side : length);
  if (matrix != nullptr)
    return TimesMatrix(b, signal, matrix, gives_one_side ? one_side : length, gives_reals ? 1 : 2);
  // A column that tells which of the first frequencies are their own mirror images.
  const auto own_images = [&](Value* count) {
    return b.Unsqueeze(b.Equal(b.Binary("Mod", b.Mul(b.Iota(count), 2), length), 0), {1});
  };
  if (gives_reals) {
    Value* copies = b.Where(own_images(one_side), b.Scalar(dtype, 1), 2);
    signal = CutOrPadded(b, b.Mul(signal, copies), length);
  }
  Value* y = LongTransform(b, dtype, fourier.is_inverse).Run(signal, length);
  if (gives_reals) return PartOf(b, y, 0);
  if (gives_one_side) y = CutOrPadded(b, y, one_side);
  if (signal->dim(-1).Is(2)) return y;
  Value* is_imaginary = b.Constant(Tensor::FromInts(DType::kBool, {2}, {0, 1}));
  Value* is_zero = b.And(own_images(gives_one_side ? one_side : length), is_imaginary);
  const double tilt = TiltOfRealFrequencies(FixedLength(length));
  return b.Where(is_zero, tilt != 0 ? Operand(b.Mul(PartOf(b, y, 0), tilt)) : 0, y);
}

}  // namespace tf2onnx
