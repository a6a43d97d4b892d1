// Ops that cut a tensor into a grid of equal tiles, or join these. Tiles come in row-major order.
#include "handlers/registry.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/axis_lists.h"

namespace tf2onnx {
namespace {

struct TileGrid {
  TileGrid(const NodeContext& node, std::string_view attribute, int64_t tiles)
      : counts(node.attr<Ints>(attribute)), pads(node.attr<Ints>("paddings")) {
    if (pads.empty()) pads.resize(counts.size());
    RequireNumbers(counts, rank(), 1, "tile counts");
    RequireNumbers(pads, rank(), 0, "paddings");
    if (rank() > kMaxRank || ElementCount(counts) != tiles)
      FailInvalid("its grid ", ToString(counts), " does not have ", tiles, " tiles");
  }

  int64_t rank() const { return std::ssize(counts); }

  Ints counts;
  // The zeros at the end of each axis that make it divisible.
  Ints pads;
};

Values XlaSplitND(NodeContext& node) {
  Builder& b = node.builder();
  const TileGrid grid(node, "num_splits", node.output_count());
  Value* x = node.input_of_rank(0, grid.rank());
  if (grid.rank() == 0) return {x};
  Values tiles = {PaddedFrom(b, x, 0, b.Vector(Ints(grid.rank())), b.Vector(grid.pads),
                             b.Scalar(x->dtype(), 0))};
  for (int64_t axis = 0; axis < grid.rank(); ++axis) {
    if (grid.counts[axis] == 1) continue;
    Value* length = DividedSizes(b, b.Sizes(tiles[0], {axis}), {grid.counts[axis]});
    Values parts;
    for (Value* tile : tiles) {
      for (int64_t i = 0; i < grid.counts[axis]; ++i)
        parts.push_back(b.Slice(tile, b.Mul(length, i), b.Mul(length, i + 1), {axis}));
    }
    tiles = std::move(parts);
  }
  return tiles;
}

Value* XlaConcatND(NodeContext& node) {
  Builder& b = node.builder();
  const TileGrid grid(node, "num_concats", node.input_count());
  Values tiles;
  for (int64_t i = 0; i < node.input_count(); ++i)
    tiles.push_back(node.input_of_rank(i, grid.rank()));
  for (int64_t axis = grid.rank() - 1; axis >= 0; --axis) {
    Values joined;
    for (auto first = tiles.begin(); first != tiles.end(); first += grid.counts[axis]) {
      Value* row = b.Concat(Values(first, first + grid.counts[axis]), axis);
      joined.push_back(grid.pads[axis] > 0 ? b.Slice(row, axis, 0, -grid.pads[axis]) : row);
    }
    tiles = std::move(joined);
  }
  return tiles[0];
}

}  // namespace

void RegisterXlaTiles(Registry& registry) {
  registry.Add("XlaSplitND", XlaSplitND);
  registry.Add("XlaConcatND", XlaConcatND);
}

}  // namespace tf2onnx
