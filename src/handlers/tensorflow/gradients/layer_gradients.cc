// The gradients of normalizations, and of mirrored padding.
#include "handlers/registry.h"
#include "handlers/tensorflow/nn/axis_windows.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

Values FusedBatchNormGrad(NodeContext& node) {
  Builder& b = node.builder();
  const bool channels_first = Window::IsChannelsFirst(node);
  const int64_t rank = std::ssize(node.attr<std::string>("data_format"));
  const int64_t channel_axis = channels_first ? 1 : rank - 1;
  Ints others = Iota(0, rank);
  std::erase(others, channel_axis);
  const auto per_channel = [&](int64_t input) {
    return Along(b, node.input_of_rank(input, 1), channel_axis, rank);
  };
  const DType dtype = node.input(2)->dtype();
  Value* gradient = b.Cast(node.input_of_rank(0, rank), dtype);
  Value* spread = b.Op("Sqrt", {b.Add(per_channel(4), node.attr<float>("epsilon"))});
  Value* normal = b.Div(b.Sub(b.Cast(node.input_of_rank(1, rank), dtype), per_channel(3)), spread);
  Value* along_normal = b.Mul(gradient, normal);

  // In training, the mean and the variance depend on the input too.
  Value* rest = gradient;
  if (node.attr<bool>("is_training")) {
    rest = b.Sub(b.Sub(gradient, b.Reduce("ReduceMean", gradient, others, true)),
                 b.Mul(normal, b.Reduce("ReduceMean", along_normal, others, true)));
  }
  return {b.Cast(b.Mul(rest, b.Div(per_channel(2), spread)), node.output_dtype()),
          b.Reduce("ReduceSum", along_normal, others, false),
          b.Reduce("ReduceSum", gradient, others, false)};
}

Value* LocalResponseGrad(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t depth_radius = node.attr<int64_t>("depth_radius");
  if (depth_radius < 0) FailInvalid("its depth_radius can't be ", depth_radius);
  const double alpha = node.attr<float>("alpha");
  const double beta = node.attr<float>("beta");
  Value* gradient = node.input_of_rank(0, 4);
  Value* x = node.input_of_rank(1, 4);
  Value* channels = b.Sizes(x, {3});
  Value* radius = b.Min(channels, depth_radius);
  Value* neighbours =
      b.Add(b.Unsqueeze(b.Iota(channels), {1}), b.Sub(b.Iota(b.Add(b.Mul(radius, 2), 1)), radius));
  Value* norm =
      b.Add(b.Mul(SumsAt(b, b.Mul(x, x), neighbours, 3), alpha), node.attr<float>("bias"));
  Value* shared = SumsAt(b, b.Div(b.Mul(gradient, node.input_of_rank(2, 4)), norm), neighbours, 3);
  return b.Refine(b.Sub(b.Mul(gradient, b.Binary("Pow", norm, -beta)),
                        b.Mul(b.Mul(x, shared), 2 * alpha * beta)),
                  x->type.shape);
}

// Each element adds up its own gradient and those of its two mirror images.
Value* MirrorPadGrad(NodeContext& node) {
  Builder& b = node.builder();
  const auto& mode = node.attr<std::string>("mode");
  if (!IsOneOf(mode, {"REFLECT", "SYMMETRIC"})) FailInvalid("its mode can't be '", mode, "'");
  const int64_t skipped = mode == "REFLECT" ? 1 : 0;
  Value* gradient = node.input(0);
  const int64_t rank = gradient->rank();
  Value* pads = b.Reshape(b.Int64(b.Refine(node.input(1), Dims{rank, 2})), Ints{2 * rank});
  for (int64_t axis = 0; axis < rank; ++axis) {
    Value* before = b.Gather(pads, b.Vector({2 * axis}));
    Value* after = b.Gather(pads, b.Vector({2 * axis + 1}));
    if (ConstantScalar(before) == 0 && ConstantScalar(after) == 0) continue;
    Value* end = b.Sub(b.Sizes(gradient, {axis}), after);
    Value* own = b.Add(b.Unsqueeze(b.Iota(b.Sub(end, before)), {1}), before);
    Value* left = b.Sub(b.Add(b.Mul(before, 2), skipped - 1), own);
    Value* right = b.Sub(b.Sub(b.Mul(end, 2), skipped + 1), own);
    Value* sources = b.Concat(
        {own, b.Where(b.Less(left, before), left, -1), b.Where(b.Less(right, end), -1, right)}, 1);
    gradient = SumsAt(b, gradient, sources, axis);
  }
  return gradient;
}

}  // namespace

void RegisterLayerGradients(Registry& registry) {
  const OpNames of_batch_norms = {"FusedBatchNormGrad", "FusedBatchNormGradV2",
                                  "FusedBatchNormGradV3"};
  registry.Add(of_batch_norms, FusedBatchNormGrad);
  registry.Limit(of_batch_norms, "only the first three outputs");
  registry.Add("LRNGrad", LocalResponseGrad);
  registry.ComputeHalvesInFloat32("LRNGrad");
  registry.Add("MirrorPadGrad", MirrorPadGrad);
}

}  // namespace tf2onnx
