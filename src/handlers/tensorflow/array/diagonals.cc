// Ops that read or write the diagonals of matrices.
#include "handlers/registry.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// The diagonals from `lowest` to `highest`. TensorFlow packs them as rows, the highest first, and
// pads the shorter ones on one side.
struct Band {
  Value* lowest;
  Value* highest;
  // A single diagonal is packed without an axis for the rows.
  bool is_single = true;
  bool upper_at_right = false;
  bool lower_at_right = false;
};

struct MatrixSize {
  Value* rows;
  Value* columns;
};

MatrixSize MatrixSizeOf(Builder& b, Value* x) { return {SizeAlong(b, x, -2), SizeAlong(b, x, -1)}; }

Value* MergeLastTwoAxes(Builder& b, Value* x) {
  const MatrixSize size = MatrixSizeOf(b, x);
  Value* area = b.Unsqueeze(b.Mul(size.rows, size.columns), {0});
  return b.Reshape(x, b.Concat({b.Sizes(x, Iota(0, x->rank() - 2)), area}));
}

Band MainDiagonal(Builder& b) {
  Value* zero = b.Scalar(DType::kInt64, 0);
  return {zero, zero};
}

// Reads `k`. The result's rank depends on whether `k` is one diagonal or a range, so a range must
// be constant unless the caller passes `is_single`.
Band BandOf(NodeContext& node, int64_t input, std::optional<bool> is_single = std::nullopt) {
  Builder& b = node.builder();
  if (input >= node.input_count()) return MainDiagonal(b);
  Value* ends = b.Reshape(b.Int64(node.input(input)), Ints{-1});
  Band band = {b.Gather(ends, b.Scalar(DType::kInt64, 0)),
               b.Gather(ends, b.Sub(SizeAlong(b, ends, 0), 1))};
  if (ends->constant() != nullptr || (!is_single && !ends->dim(0).Is(1))) {
    const Ints known = node.ConstantInts(input, "range of diagonals");
    if (known.empty() || known.size() > 2 || known.front() > known.back()) {
      FailInvalid("k must be one diagonal, or the lowest and the highest");
    }
    is_single = known.front() == known.back();
  }
  band.is_single = is_single.value_or(true);
  const auto align = node.attr_or<std::string>("align", "LEFT_LEFT");
  if (!IsOneOf(align, {"LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"})) {
    FailInvalid("'", align, "' is not an alignment");
  }
  band.upper_at_right = align.starts_with("RIGHT");
  band.lower_at_right = align.ends_with("RIGHT");
  return band;
}

// The length of the longest of the diagonals from `lowest` to `highest`.
Value* Length(Builder& b, const MatrixSize& size, Value* lowest, Value* highest) {
  return b.Min(b.Add(size.rows, b.Min(highest, 0)), b.Sub(size.columns, b.Max(lowest, 0)));
}

// How much padding precedes each of these diagonals in its packed row.
Value* Indents(Builder& b, const Band& band, const MatrixSize& size, Value* diagonals) {
  if (!band.upper_at_right && !band.lower_at_right) return b.Scalar(DType::kInt64, 0);
  Value* slack =
      b.Sub(Length(b, size, band.lowest, band.highest), Length(b, size, diagonals, diagonals));
  return b.Mul(slack, b.Where(b.Less(diagonals, 0), int64_t{band.lower_at_right},
                              int64_t{band.upper_at_right}));
}

Value* IsOutside(Builder& b, Value* x, const Operand& first, const Operand& last) {
  return b.Or(b.Less(x, first), b.Less(last, x));
}

Value* ReadBand(Builder& b, Value* x, const Band& band, const Operand& padding) {
  const MatrixSize size = MatrixSizeOf(b, x);
  Value* positions = b.Iota(Length(b, size, band.lowest, band.highest));
  Value* diagonals = band.highest;
  if (!band.is_single) {
    Value* count = b.Add(b.Sub(band.highest, band.lowest), 1);
    diagonals = b.Unsqueeze(b.Sub(band.highest, b.Iota(count)), {1});
    positions = b.Sub(positions, Indents(b, band, size, diagonals));
  }
  Value* first = b.Sub(b.Max(diagonals, 0), b.Mul(b.Min(diagonals, 0), size.columns));
  Value* indices = b.Add(first, b.Mul(positions, b.Add(size.columns, 1)));
  Value* flat = MergeLastTwoAxes(b, x);
  if (band.is_single) return b.Gather(flat, indices, x->rank() - 2);
  Value* is_padding = IsOutside(b, positions, 0, b.Sub(Length(b, size, diagonals, diagonals), 1));
  return b.Where(is_padding, padding,
                 b.Gather(flat, b.Where(is_padding, 0, indices), x->rank() - 2));
}

Value* WriteBand(Builder& b, Value* packed, const Band& band, const MatrixSize& size,
                 const Operand& background) {
  Value* rows = b.Unsqueeze(b.Iota(size.rows), {1});
  Value* columns = b.Iota(size.columns);
  Value* diagonals = b.Sub(columns, rows);
  Value* is_background = IsOutside(b, diagonals, band.lowest, band.highest);
  Value* length = SizeAlong(b, packed, -1);
  Value* indices = nullptr;
  if (band.is_single) {  // Each column has one element, which is repeated down the rows.
    Value* positions = b.Unsqueeze(b.Sub(columns, b.Max(band.lowest, 0)), {0});
    indices = b.Where(IsOutside(b, positions, 0, length), 0, positions);
  } else {
    Value* positions = b.Add(b.Min(rows, columns), Indents(b, band, size, diagonals));
    indices =
        b.Where(is_background, 0, b.Add(b.Mul(b.Sub(band.highest, diagonals), length), positions));
    packed = MergeLastTwoAxes(b, packed);
  }
  // Appends one element, so that the unused indices are in range even if the diagonal is empty.
  Ints pads(2 * packed->rank(), 0);
  pads.back() = 1;
  Value* elements = b.Gather(b.Pad(packed, b.Vector(pads)), indices, packed->rank() - 1);
  return b.Where(is_background, background, elements);
}

Operand PaddingOf(NodeContext& node, int64_t input) {
  return input < node.input_count() ? Operand(node.input_of_rank(input, 0)) : Operand(0);
}

// A size of -1 means the smallest that holds the band. If both are -1, the matrix is square.
MatrixSize RequestedSize(NodeContext& node, const Band& band) {
  Builder& b = node.builder();
  Value* length = SizeAlong(b, node.input(0), -1);
  if (node.input_count() == 1) return {length, length};
  const MatrixSize given = {b.Int64(node.input_of_rank(2, 0)), b.Int64(node.input_of_rank(3, 0))};
  Value* rows_are_open = b.Equal(given.rows, -1);
  Value* columns_are_open = b.Equal(given.columns, -1);
  Value* is_square = b.And(rows_are_open, columns_are_open);
  Value* below = b.Sub(0, b.Min(band.highest, 0));
  Value* above = b.Max(band.lowest, 0);
  const auto smallest = [&](Value* margin) {
    return b.Add(length, b.Where(is_square, b.Max(below, above), margin));
  };
  return {b.Where(rows_are_open, smallest(below), given.rows),
          b.Where(columns_are_open, smallest(above), given.columns)};
}

Value* MatrixDiag(NodeContext& node) {
  const Band band = BandOf(node, 1);
  return WriteBand(node.builder(), node.input(0), band, RequestedSize(node, band),
                   PaddingOf(node, 4));
}

Value* MatrixDiagPart(NodeContext& node) {
  return ReadBand(node.builder(), node.input(0), BandOf(node, 1), PaddingOf(node, 2));
}

Value* MatrixSetDiag(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const Band band = BandOf(node, 2, node.input(1)->rank() < x->rank());
  return b.Refine(WriteBand(b, node.input(1), band, MatrixSizeOf(b, x), x), x->type.shape);
}

// Diag and DiagPart work on the flattened tensor, and reshape the result.
Value* Diag(NodeContext& node) {
  Builder& b = node.builder();
  Value* shape = b.ShapeOf(node.input(0));
  Value* flat = b.Reshape(node.input(0), Ints{-1});
  Value* length = SizeAlong(b, flat, 0);
  return b.Reshape(WriteBand(b, flat, MainDiagonal(b), {length, length}, 0),
                   b.Concat({shape, shape}));
}

Value* DiagPart(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (x->rank() == 0 || x->rank() % 2 != 0) FailInvalid("its input must have an even rank");
  Value* shape = b.Sizes(x, Iota(0, x->rank() / 2));
  Value* length = b.Reduce("ReduceProd", shape, {0}, false);
  Value* indices = b.Reshape(b.Mul(b.Iota(length), b.Add(length, 1)), shape);
  return b.Gather(b.Reshape(x, Ints{-1}), indices);
}

}  // namespace

void RegisterDiagonals(Registry& registry) {
  registry.Add("Diag", Diag);
  registry.Add("DiagPart", DiagPart);
  registry.Add({"MatrixDiag", "MatrixDiagV2", "MatrixDiagV3", "BatchMatrixDiag"}, MatrixDiag);
  registry.Add({"MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3", "BatchMatrixDiagPart"},
               MatrixDiagPart);
  registry.Add({"MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3", "BatchMatrixSetDiag"},
               MatrixSetDiag);
  registry.Limit({"MatrixDiagV2", "MatrixDiagV3", "MatrixDiagPartV2", "MatrixDiagPartV3"},
                 "a range of diagonals must be constant");
}

}  // namespace tf2onnx
