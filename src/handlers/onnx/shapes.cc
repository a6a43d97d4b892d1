#include <algorithm>

#include "handlers/onnx/arguments.h"
#include "handlers/onnx/free_rank.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/pixel_blocks.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

Value* ShapeOf(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t rank = node.input(0)->rank();
  return b.Slice(b.ShapeOf(node.input(0)), 0, node.attr_or<int64_t>("start", 0),
                 node.attr_or("end", rank));
}

Value* Size(NodeContext& node) {
  Builder& b = node.builder();
  return b.Reshape(SizeBetween(b, node.input(0), 0, node.input(0)->rank()), Ints{});
}

// A 0 in the shape copies the input's size, unless it is itself the size of some tensor.
Value* Reshape(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* shape = node.input(1);
  const int64_t rank = LengthOf(shape);
  if (rank > kMaxRank) FailInvalid("the result has too many dimensions");
  if (node.flag("allowzero")) return b.Reshape(x, shape);
  const Dims sizes = ElementsOf(shape).value_or(Dims(rank));
  Values parts;
  bool changes = false;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Dim& size = sizes[axis];
    Value*& part = parts.emplace_back(b.Slice(shape, 0, axis, axis + 1));
    const bool may_copy = size.is_static() ? size.Is(0) : !size.IsNonNegative();
    if (!may_copy || axis >= x->rank()) continue;
    part = size.Is(0) ? b.Sizes(x, {axis}) : b.Where(b.Equal(part, 0), b.Sizes(x, {axis}), part);
    changes = true;
  }
  return b.Reshape(x, changes ? b.Concat(parts) : shape);
}

Value* Flatten(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t axis = node.attr<int64_t>("axis") == x->rank() ? x->rank() : node.axis();
  return b.Reshape(x, b.Concat({SizeBetween(b, x, 0, axis), SizeBetween(b, x, axis, x->rank())}));
}

// 1 for each of `rank` axes that is not among `axes`, else 0.
Value* OtherAxes(Builder& b, Value* axes, int64_t rank) {
  return b.Sub(1, b.Reduce("ReduceMax", b.Int64(AxisMatches(b, axes, rank)), {0}, false));
}

Value* RunningSum(Builder& b, Value* x) { return b.Op("CumSum", {x, b.Scalar(DType::kInt64, 0)}); }

Value* Squeeze(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* axes = IntsArgument(node, "axes", 1);
  if (axes == nullptr || LengthOf(axes) == 0) return WithoutUnitAxes(b, x);
  if (const auto known = ConstantInts(axes)) return b.Squeeze(x, NormalizeAxes(*known, x->rank()));
  if (LengthOf(axes) > x->rank()) FailInvalid("it has more axes than its input");
  Value* kept_so_far = RunningSum(b, OtherAxes(b, axes, x->rank()));
  Value* places = b.Unsqueeze(b.Vector(Iota(1, x->rank() - LengthOf(axes) + 1)), {1});
  Value* kept = b.Reduce("ReduceSum", b.Int64(b.Less(kept_so_far, places)), {1}, false);
  return b.Reshape(x, b.Gather(b.ShapeOf(x), kept));
}

Value* Unsqueeze(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* axes = IntsArgument(node, "axes", 1);
  const int64_t rank = x->rank() + LengthOf(axes);
  if (rank > kMaxRank) FailInvalid("the result has too many dimensions");
  Value* is_old = OtherAxes(b, axes, rank);
  if (const auto known = ConstantInts(axes)) return b.Unsqueeze(x, NormalizeAxes(*known, rank));
  Value* sizes = b.Concat({b.Vector({1}), b.ShapeOf(x)});
  return b.Reshape(x, b.Gather(sizes, b.Mul(RunningSum(b, is_old), is_old)));
}

Value* Transpose(NodeContext& node) {
  Ints reversed = Iota(0, node.input(0)->rank());
  std::ranges::reverse(reversed);
  return node.builder().Transpose(node.input(0), node.attr_or("perm", reversed));
}

Value* Concat(NodeContext& node) { return node.builder().Concat(node.inputs(), node.axis()); }

Value* Expand(NodeContext& node) {
  LengthOf(node.input(1));
  return node.builder().Expand(node.input(0), node.input(1));
}

Value* Tile(NodeContext& node) { return node.builder().Op("Tile", node.inputs()); }

Value* BlockRearrangement(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t block = node.attr<int64_t>("blocksize");
  if (block < 1 || node.input(0)->rank() != 4) FailInvalid("it needs images, and a positive block");
  const std::string mode = node.attr_or<std::string>("mode", "DCR");
  if (!IsOneOf(mode, {"DCR", "CRD"})) FailInvalid("its mode is '", mode, "'");
  if (block == 1) return node.input(0);
  const BlockOrder order = mode == "DCR" ? BlockOrder::kBlocksFirst : BlockOrder::kChannelsFirst;
  return (node.op() == "DepthToSpace" ? DepthToSpace : SpaceToDepth)(b, node.input(0), block,
                                                                     order);
}

}  // namespace

void RegisterOnnxShapes(Registry& registry) {
  registry.Add("Shape", ShapeOf);
  registry.Add("Size", Size);
  registry.Add("Reshape", Reshape);
  registry.Limit("Reshape", "a 0 that Shape gives is a size, and copies none");
  registry.Add("Flatten", Flatten);
  registry.Add("Squeeze", Squeeze);
  registry.Limit("Squeeze", "without axes, most ops below fail in a run where a free size is 1");
  registry.Add("Unsqueeze", Unsqueeze);
  registry.Add("Transpose", Transpose);
  registry.Add("Concat", Concat);
  registry.Add("Expand", Expand);
  registry.Add("Tile", Tile);
  registry.Add({"DepthToSpace", "SpaceToDepth"}, BlockRearrangement);
}

}  // namespace tf2onnx
