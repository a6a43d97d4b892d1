// Ops that read or change a tensor's shape.
#include <algorithm>

#include "handlers/registry.h"
#include "handlers/tensorflow/common/run_time_axis.h"
#include "ir/axes.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

Values Shapes(NodeContext& node) {
  Builder& b = node.builder();
  Values shapes;
  for (Value* x : node.inputs()) shapes.push_back(b.Cast(b.ShapeOf(x), node.output_dtype()));
  return shapes;
}

Value* Size(NodeContext& node) {
  return node.builder().Cast(node.builder().Op("Size", {node.input(0)}), node.output_dtype());
}

Value* Rank(NodeContext& node) {
  Builder& b = node.builder();
  return b.Cast(b.Op("Size", {b.ShapeOf(node.input(0))}), DType::kInt32);
}

// Resolves a -1 in a shape that also has a 0, which ONNX forbids. TensorFlow computes it from the
// sizes that are not 0.
Value* WithOpenSizeOfEmpty(Builder& b, Value* x, Value* shape) {
  const Dims sizes = ElementsOf(shape).value_or(Dims{});
  const auto count = [&](int64_t size) {
    return std::ranges::count_if(sizes, [&](const Dim& dim) { return dim.Is(size); });
  };
  if (count(0) == 0 || count(-1) != 1) return shape;
  shape = b.Int64(shape);
  const auto product = [&](Value* all) { return b.Reduce("ReduceProd", b.Max(all, 1), {0}, true); };
  return b.Where(b.Equal(shape, -1), b.Div(product(b.ShapeOf(x)), product(shape)), shape);
}

Value* Reshape(NodeContext& node) {
  Builder& b = node.builder();
  Value* shape = node.input(1);
  // Old graphs give a single size as a scalar.
  if (shape->has_rank() && shape->rank() == 0) shape = b.Unsqueeze(shape, {0});
  return b.Reshape(node.input(0), WithOpenSizeOfEmpty(b, node.input(0), shape));
}

Values ExpandDims(NodeContext& node) {
  Value* x = node.input(0);
  const auto expand = [x](Builder& b, int64_t axis) { return Values{b.Unsqueeze(x, {axis})}; };
  return BuildAlongAxis(node, 1, x, expand, /*added_axes=*/1);
}

Value* Squeeze(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Ints axes = node.attr<Ints>("squeeze_dims");
  if (!axes.empty()) return b.Squeeze(x, x->has_rank() ? NormalizeAxes(axes, x->rank()) : axes);
  // All axes of size 1 are dropped, so if a size is free, the result's rank is unknown.
  if (!StaticSizes(x->type.shape)) return b.Raw("Squeeze", {x}, {}, {{x->dtype(), {}}})->output();
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    if (x->dim(axis).Is(1)) axes.push_back(axis);
  }
  return b.Squeeze(x, axes);
}

// Gathers each element by its computed index, as ONNX's Transpose needs a constant order.
Value* TransposeAtRunTime(Builder& b, Value* x, Value* perm) {
  const int64_t rank = x->rank();
  if (rank < 2) return x;
  Values strides(rank, b.Vector({1}));
  for (int64_t axis = rank - 1; axis > 0; --axis) {
    strides[axis - 1] = b.Mul(strides[axis], b.Sizes(x, {axis}));
  }
  perm = b.Refine(perm, Dims{rank});
  Value* steps = b.Gather(b.Concat(strides), perm);
  Value* sizes = b.Gather(b.ShapeOf(x), perm);
  Value* positions = b.Scalar(DType::kInt64, 0);
  for (int64_t axis = 0; axis < rank; ++axis) {
    const auto own = [&](Value* vector) { return b.Slice(vector, 0, axis, axis + 1); };
    positions = b.Add(b.Unsqueeze(positions, {axis}), b.Mul(b.Iota(own(sizes)), own(steps)));
  }
  return b.Gather(b.Reshape(x, Ints{-1}), positions);
}

Value* Transpose(NodeContext& node) {
  if (node.input(1)->constant() == nullptr) {
    return TransposeAtRunTime(node.builder(), node.input(0), node.input(1));
  }
  Ints perm = node.ConstantInts(1, "order of axes");
  for (int64_t& axis : perm) axis = NormalizeAxis(axis, std::ssize(perm));
  return node.builder().Transpose(node.input_of_rank(0, std::ssize(perm)), perm);
}

Value* BroadcastTo(NodeContext& node) {
  return node.builder().Expand(node.input(0), node.input_of_rank(1, 1));
}

Value* BroadcastArgs(NodeContext& node) {
  Builder& b = node.builder();
  Values shapes = {node.input_of_rank(0, 1), node.input_of_rank(1, 1)};
  const Dims lengths = {shapes[0]->dim(0), shapes[1]->dim(0)};
  const std::optional<Ints> ranks = StaticSizes(lengths);
  if (!ranks) Fail(ErrorKind::kNotStatic, "the ranks that it broadcasts must be known");
  for (size_t i = 0; i < shapes.size(); ++i) {
    Value* ones = b.Expand(b.Scalar(node.output_dtype(), 1),
                           b.Vector({std::ranges::max(*ranks) - (*ranks)[i]}));
    shapes[i] = b.Concat({ones, shapes[i]});
  }
  return b.Where(b.Equal(shapes[0], 1), shapes[1], shapes[0]);
}

Value* Tile(NodeContext& node) {
  Builder& b = node.builder();
  return b.Op("Tile", {node.input(0), b.Int64(node.input_of_rank(1, 1))});
}

}  // namespace

void RegisterShapes(Registry& registry) {
  registry.Add({"Shape", "ShapeN"}, Shapes);
  registry.Add("Size", Size);
  registry.Add("Rank", Rank);
  registry.Add("Reshape", Reshape);
  registry.Add("ExpandDims", ExpandDims);
  registry.Add("Squeeze", Squeeze);
  registry.Add("Transpose", Transpose);
  registry.Add("BroadcastArgs", BroadcastArgs);
  registry.Add("BroadcastTo", BroadcastTo);
  registry.Add("Tile", Tile);
}

}  // namespace tf2onnx
