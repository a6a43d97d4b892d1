#include "handlers/tensorflow/signal/dft.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/tensor_math.h"

namespace tf2onnx {
namespace {

// Up to this length a transform may be a product with constant matrices.
constexpr int64_t kLongestByMatrix = 512;
constexpr int64_t kLongest = int64_t{1} << 31;

Value* LengthOf(Builder& b, Value* x) { return b.Sizes(x, {ResolveAxis(-1, x)}); }

std::optional<int64_t> KnownLength(const Value* length) {
  const std::optional<Ints> known = ConstantInts(length);
  if (!known) return std::nullopt;
  if (known->at(0) < 0 || known->at(0) > kLongest) {
    FailInvalid("a Fourier transform can't have the length ", known->at(0));
  }
  return known->at(0);
}

// Within this file, a null imaginary part stands for zeros. This fills them in.
Parts Completed(Builder& b, const Parts& z) { return z.imag != nullptr ? z : FromReal(b, z.real); }

Parts PaddedTo(Builder& b, const Parts& z, Value* length) {
  Value* others = b.Vector(Ints(2 * z.real->rank() - 1, 0));
  Value* pads = b.Concat({others, b.Sub(length, LengthOf(b, z.real))});
  return MapParts(Completed(b, z), [&](Value* part) { return b.Pad(part, pads); });
}

Parts FirstBins(Builder& b, const Parts& z, Value* count) {
  return MapParts(
      z, [&](Value* part) { return b.Slice(part, b.Vector({0}), count, {part->rank() - 1}); });
}

// The DFT matrix: RootsOfUnity() of row index * column index.
Parts RootTable(Builder& b, Value* rows, Value* columns, Value* order, DType dtype) {
  Value* row = b.Unsqueeze(b.Iota(rows), {1});
  Value* column = b.Iota(columns);
  Value* exponents = b.Mul(row, column);
  // Folds this even though it exceeds the builder's budget, to keep float64 out of the model.
  if (row->constant() != nullptr && column->constant() != nullptr &&
      ElementCount(exponents->dims()).value() <= kLongestByMatrix * kLongestByMatrix) {
    exponents =
        b.Constant(*ComputeBinary("Mul", *row->constant(), *column->constant(), exponents->type));
  }
  return RootsOfUnity(b, exponents, order, dtype);
}

// Flattens the batch of a transposed input first. Otherwise ONNX Runtime merges the Transpose into
// the MatMul, which then fails on an empty batch.
Value* TimesMatrix(Builder& b, Value* x, Value* matrix) {
  if (MadeBy(x, "Transpose") == nullptr || x->rank() <= 2) return b.Op("MatMul", {x, matrix});
  const int64_t axis = x->rank() - 1;
  Value* rows = b.Op("MatMul", {b.Op("Flatten", {x}, {{"axis", axis}}), matrix});
  return b.Reshape(rows, b.Concat({b.Sizes(x, Iota(0, axis)), b.Sizes(matrix, {1})}));
}

// An algorithm that pads `z` with zeros to `length`, and returns the first `bins` bins of its DFT.
using Way = Parts (*)(Builder&, const Parts& z, Value* length, Value* bins);

Parts ByMatrix(Builder& b, const Parts& z, Value* length, Value* bins) {
  const Parts roots = RootTable(b, LengthOf(b, z.real), bins, length, z.real->dtype());
  const auto product = [&](Value* x, Value* matrix) { return TimesMatrix(b, x, matrix); };
  if (z.imag != nullptr) return Bilinear(b, z, roots, product);
  return MapParts(roots, [&](Value* matrix) { return product(z.real, matrix); });
}

// The Cooley-Tukey algorithm: lays the signal out as a matrix, and transforms its columns and then
// its rows.
Parts ByFactors(Builder& b, Parts z, Value* rows, Value* columns, Way shorter) {
  const int64_t axis = z.real->rank() - 1;
  Value* batch = b.Sizes(z.real, Iota(0, axis));
  Value* length = b.Mul(rows, columns);
  const auto reshape = [&](const Values& shape) {
    z = MapParts(z, [&](Value* part) { return b.Reshape(part, b.Concat(shape)); });
  };
  const auto transpose = [&] {
    z = MapParts(z, [&](Value* part) { return SwapWithLastAxis(b, part, axis); });
  };
  z = PaddedTo(b, z, length);
  reshape({batch, rows, columns});
  transpose();
  z = shorter(b, z, rows, rows);
  z = Multiply(b, z, RootTable(b, columns, rows, length, z.real->dtype()));
  transpose();
  z = shorter(b, z, columns, columns);
  transpose();
  reshape({batch, length});
  return z;
}

// Bluestein's algorithm: a DFT of any length is a convolution with a chirp, which is computed with
// longer DFTs. Their length here is a square number, so it can be factored without a loop.
Parts ByChirp(Builder& b, const Parts& z, Value* length, Value* bins) {
  const DType dtype = z.real->dtype();
  Value* twice = b.Mul(length, 2);
  Value* side = b.Add(b.Int64(b.Op("Sqrt", {b.Cast(twice, DType::kFloat64)})), 1);
  Value* square = b.Mul(side, side);
  const auto chirp = [&](Value* positions) {
    return RootsOfUnity(b, b.Mul(positions, positions), b.Max(twice, 1), dtype);
  };
  const auto transform = [&](const Parts& x) { return ByFactors(b, x, side, side, ByMatrix); };

  const Parts signal = transform(Multiply(b, Completed(b, z), chirp(b.Iota(LengthOf(b, z.real)))));
  Value* positions = b.Iota(square);
  Parts filter = transform(Conjugate(b, chirp(b.Min(positions, b.Sub(square, positions)))));
  filter = MapParts(filter, [&](Value* part) { return b.Div(part, b.Cast(square, dtype)); });
  const Parts convolved = Conjugate(b, transform(Conjugate(b, Multiply(b, signal, filter))));
  return Multiply(b, FirstBins(b, convolved, bins), chirp(b.Iota(bins)));
}

Parts ByProducts(Builder& b, const Parts& z, Value* length, Value* bins) {
  const std::optional<int64_t> n = KnownLength(length);
  if (!n) return ByChirp(b, z, length, bins);
  if (*n == 0) return Completed(b, z);
  if (*n <= kLongestByMatrix) return ByMatrix(b, z, length, bins);
  auto factor = static_cast<int64_t>(std::sqrt(*n));
  while (*n % factor != 0) --factor;
  if (factor == 1) return ByChirp(b, z, length, bins);
  return FirstBins(b, ByFactors(b, z, b.Vector({factor}), b.Vector({*n / factor}), ByProducts),
                   bins);
}

Parts ByDftOp(Builder& b, const Parts& z, Value* length, DType working_type) {
  const int64_t rank = z.real->rank();
  const bool is_real = z.imag == nullptr;
  // ONNX Runtime's DFT crashes on a length of 0.
  const Parts padded = PaddedTo(b, z, b.Max(length, 1));
  Value* x = is_real ? b.Unsqueeze(padded.real, {rank}) : JoinParts(b, padded);
  const Ints batch_axis = rank == 1 ? Ints{0} : Ints{};
  x = b.Unsqueeze(b.Cast(x, working_type), batch_axis);
  Value* axis = b.Scalar(DType::kInt64, x->rank() - 2);
  Value* y = b.Op("DFT", {x, nullptr, axis}, {{"onesided", int64_t{is_real}}});
  const Parts bins = SplitPairs(b, b.Cast(b.Squeeze(y, batch_axis), z.real->dtype()));
  return FirstBins(b, bins, is_real ? BinCount(b, length) : length);
}

Parts Transform(NodeContext& node, const Parts& z, Value* length) {
  Builder& b = node.builder();
  Value* bins = z.imag != nullptr ? length : BinCount(b, length);
  const std::optional<int64_t> n = KnownLength(length);
  // An inexact DFT keeps only two digits at a length of 16000, so it is run in float64.
  const bool is_exact = !node.target().Has(Quirk::kInexactDft) ||
                        (n && std::has_single_bit(static_cast<uint64_t>(*n)));
  const bool is_short = n && *n <= kLongestByMatrix;
  const Parts y = node.opset() < 17 || (is_short && !is_exact)
                      ? ByProducts(b, z, length, bins)
                      : ByDftOp(b, z, length, is_exact ? z.real->dtype() : DType::kFloat64);
  Shape shape = z.real->type.shape;
  if (shape) shape->back() = b.Iota(bins)->dim(0);
  return MapParts(y, [&](Value* part) { return b.Refine(part, shape); });
}

}  // namespace

Parts Dft(NodeContext& node, const Parts& z) {
  if (z.real->has_rank() && z.real->dim(-1).Is(0)) return z;
  return Transform(node, z, LengthOf(node.builder(), z.real));
}

// Swapping the real and imaginary parts before and after a DFT gives the inverse, up to a scale.
Parts InverseDft(NodeContext& node, const Parts& z) {
  Builder& b = node.builder();
  const Parts y = Dft(node, {z.imag, z.real});
  Value* length = b.Cast(LengthOf(b, z.real), z.real->dtype());
  return {b.Div(y.imag, length), b.Div(y.real, length)};
}

Value* BinCount(Builder& b, Value* length) { return b.Add(b.Div(length, 2), b.Min(length, 1)); }

Value* RealBins(Builder& b, Value* count, Value* length, DType dtype) {
  return b.Cast(b.Equal(b.Op("Mod", {b.Mul(b.Iota(count), 2), b.Max(length, 1)}), 0), dtype);
}

Parts RealDft(NodeContext& node, Value* x) {
  return Transform(node, {x, nullptr}, LengthOf(node.builder(), x));
}

// A bin and its conjugate, which is not stored, add up to twice the real part. So all but the real
// bins count twice.
Value* InverseRealDft(NodeContext& node, const Parts& z, Value* length) {
  Builder& b = node.builder();
  const DType dtype = z.real->dtype();
  Value* weights =
      b.Div(b.Sub(2, RealBins(b, BinCount(b, length), length, dtype)), b.Cast(length, dtype));
  const Parts conjugate = {b.Mul(z.real, weights), b.Mul(z.imag, b.Op("Neg", {weights}))};
  return Transform(node, conjugate, length).real;
}

Parts RootsOfUnity(Builder& b, Value* exponents, Value* order, DType dtype) {
  Value* step = b.Div(-2 * std::numbers::pi, b.Cast(order, DType::kFloat64));
  Value* angles = b.Mul(b.Cast(b.Op("Mod", {exponents, order}), DType::kFloat64), step);
  // Uses Sin for the cosine too, as ONNX Runtime has no float64 Cos.
  return MapParts({b.Add(angles, std::numbers::pi / 2), angles},
                  [&](Value* angle) { return b.Cast(b.Op("Sin", {angle}), dtype); });
}

Value* SwapWithLastAxis(Builder& b, Value* x, int64_t axis) {
  if (axis == -1) return x;
  Ints perm = Iota(0, x->rank());
  std::swap(perm[NormalizeAxis(axis, x->rank())], perm.back());
  return b.Transpose(x, perm);
}

}  // namespace tf2onnx
