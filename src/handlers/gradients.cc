// Backward ops, which models contain when they compute saliency maps or forces.
#include "handlers/index_vectors.h"
#include "handlers/registry.h"
#include "handlers/slices.h"
#include "ir/axes.h"

namespace tf2onnx {
namespace {

// A product, as in TensorFlow, so that an infinite gradient gives NaN.
Value* ReluGrad(NodeContext& node) {
  Builder& b = node.builder();
  return b.Mul(node.input(0), b.Cast(b.Less(0, node.input(1)), node.input(0)->dtype()));
}

Value* SigmoidGrad(NodeContext& node) {
  Builder& b = node.builder();
  Value* y = node.input(0);
  Value* scaled = b.Mul(node.input(1), y);
  return b.Mul(scaled, b.Sub(1, y));
}

Value* TanhGrad(NodeContext& node) {
  Builder& b = node.builder();
  return b.Mul(node.input(1), b.Sub(1, b.Mul(node.input(0), node.input(0))));
}

Value* BiasAddGrad(NodeContext& node) {
  Value* x = node.input(0);
  const bool channels_first = node.attr<std::string>("data_format") == "NCHW";
  const int64_t channels = NormalizeAxis(channels_first ? 1 : -1, x->rank());
  Ints others = Iota(0, x->rank());
  std::erase(others, channels);
  return node.builder().Reduce("ReduceSum", x, others, false);
}

// Slicing the elements' numbers tells where each gradient belongs.
Value* StridedSliceGrad(NodeContext& node) {
  Builder& b = node.builder();
  Value* shape = b.Int64(node.input_of_rank(0, 1));
  Value* gradients = b.Reshape(node.input(4), Ints{-1});
  Value* count = b.Reduce("ReduceProd", shape, {0}, true);
  Value* targets = b.Reshape(StridedSliceOf(node, b.Reshape(b.Iota(count), shape)), Ints{-1});
  Value* zeros = b.Expand(b.Scalar(gradients->dtype(), 0), count);
  return b.Reshape(b.Op("ScatterElements", {zeros, targets, gradients}), shape);
}

// The axes of size 1 in each operand, or none at all where the two shapes are the same.
Values BroadcastGradientArgs(NodeContext& node) {
  Builder& b = node.builder();
  Values shapes = {b.Int64(node.input_of_rank(0, 1)), b.Int64(node.input_of_rank(1, 1))};
  const Values ranks = {b.ShapeOf(shapes[0]), b.ShapeOf(shapes[1])};
  Value* rank = b.Max(ranks[0], ranks[1]);
  for (const int64_t i : {0, 1}) {
    shapes[i] = b.Concat({b.Expand(b.Vector({1}), b.Sub(rank, ranks[i])), shapes[i]});
  }
  Value* matches = b.Reduce("ReduceSum", b.Int64(b.Equal(shapes[0], shapes[1])), {0}, true);
  Value* differ = b.Not(b.And(b.Equal(ranks[0], ranks[1]), b.Equal(matches, rank)));
  for (Value*& shape : shapes) {
    shape = b.Cast(TruePositions(b, b.And(differ, b.Equal(shape, 1))), node.output_dtype());
  }
  return shapes;
}

}  // namespace

void RegisterGradients(Registry& registry) {
  registry.Add("ReluGrad", ReluGrad);
  registry.Add("SigmoidGrad", SigmoidGrad);
  registry.Add("TanhGrad", TanhGrad);
  registry.Add("BiasAddGrad", BiasAddGrad);
  registry.Add("StridedSliceGrad", StridedSliceGrad);
  registry.Add("BroadcastGradientArgs", BroadcastGradientArgs);
}

}  // namespace tf2onnx
