// Backward ops, which models contain when they compute saliency maps or forces.
#include "handlers/registry.h"
#include "handlers/tensorflow/array/slices.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// Multiplies by a mask as TensorFlow does, so that an infinite gradient gives NaN where it is
// masked.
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

Value* Relu6Grad(NodeContext& node) {
  Builder& b = node.builder();
  Value* is_linear = b.And(b.Less(0, node.input(1)), b.Less(node.input(1), 6));
  return b.Mul(node.input(0), b.Cast(is_linear, node.input(0)->dtype()));
}

Value* LeakyReluGrad(NodeContext& node) {
  Builder& b = node.builder();
  return b.Where(b.Less(0, node.input(1)), node.input(0),
                 b.Mul(node.input(0), node.attr<float>("alpha")));
}

Value* EluGrad(NodeContext& node) {
  Builder& b = node.builder();
  Value* y = node.input(1);
  return b.Where(b.Less(y, 0), b.Mul(b.Add(y, 1), node.input(0)), node.input(0));
}

Value* SeluGrad(NodeContext& node) {
  Builder& b = node.builder();
  constexpr double kScale = 1.0507009873554804934;
  constexpr double kScaledAlpha = 1.7580993408473768599;
  Value* y = node.input(1);
  return b.Mul(node.input(0), b.Where(b.Less(y, 0), b.Add(y, kScaledAlpha), kScale));
}

Value* SoftplusGrad(NodeContext& node) {
  Builder& b = node.builder();
  return b.Div(node.input(0), b.Add(b.Op("Exp", {b.Op("Neg", {node.input(1)})}), 1));
}

Value* SoftsignGrad(NodeContext& node) {
  Builder& b = node.builder();
  Value* divisor = b.Add(b.Op("Abs", {node.input(1)}), 1);
  return b.Div(node.input(0), b.Mul(divisor, divisor));
}

// For an op with result y whose derivative is factor * y^exponent.
auto PowerGrad(double factor, int exponent) {
  return [=](NodeContext& node) {
    Builder& b = node.builder();
    Value* gradient = b.Mul(node.input(1), factor);
    for (int i = 0; i < exponent; ++i) gradient = b.Mul(gradient, node.input(0));
    return exponent < 0 ? b.Div(gradient, node.input(0)) : gradient;
  };
}

// Where each part begins in a concatenation. The inputs are the axis and the parts' shapes.
Values ConcatOffset(NodeContext& node) {
  Builder& b = node.builder();
  Value* rank = b.ShapeOf(node.input_of_rank(1, 1));
  Value* axis = b.Binary("Mod", b.Int64(node.input(0)), rank);
  Value* along_axis = b.Cast(b.Equal(b.Iota(rank), axis), node.output_dtype());
  Values offsets = {b.Mul(along_axis, 0)};
  for (int64_t i = 1; i + 1 < node.input_count(); ++i) {
    offsets.push_back(b.Add(offsets.back(), b.Mul(node.input(i), along_axis)));
  }
  return offsets;
}

Value* BiasAddGrad(NodeContext& node) {
  Value* x = node.input(0);
  const bool channels_first = node.attr<std::string>("data_format") == "NCHW";
  const int64_t channels = NormalizeAxis(channels_first ? 1 : -1, x->rank());
  Ints others = Iota(0, x->rank());
  std::erase(others, channels);
  return node.builder().Reduce("ReduceSum", x, others, false);
}

// Slices a tensor of element indices to find where each gradient belongs.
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
  registry.Add("Relu6Grad", Relu6Grad);
  registry.Add("LeakyReluGrad", LeakyReluGrad);
  registry.Add("EluGrad", EluGrad);
  registry.Add("SeluGrad", SeluGrad);
  registry.Add("SoftplusGrad", SoftplusGrad);
  registry.Add("SoftsignGrad", SoftsignGrad);
  registry.Add("SqrtGrad", PowerGrad(0.5, -1));
  registry.Add("RsqrtGrad", PowerGrad(-0.5, 3));
  registry.Add({"InvGrad", "ReciprocalGrad"}, PowerGrad(-1, 2));
  registry.Add("ConcatOffset", ConcatOffset);
  registry.Add("SigmoidGrad", SigmoidGrad);
  registry.Add("TanhGrad", TanhGrad);
  registry.Add("BiasAddGrad", BiasAddGrad);
  registry.Add("StridedSliceGrad", StridedSliceGrad);
  registry.Add("BroadcastGradientArgs", BroadcastGradientArgs);
}

}  // namespace tf2onnx
