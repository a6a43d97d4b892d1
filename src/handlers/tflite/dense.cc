#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/quantized_operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

// The file has [outputs, inputs].
Value* ProductWeights(NodeContext& node) {
  Builder& b = node.builder();
  Value* weights = node.input_of_rank(1, 2);
  const Node* narrow = NarrowWeights(weights);
  const Quantization* stored = QuantizationOfInput(node, 1);
  if (narrow == nullptr || stored == nullptr) return b.Transpose(weights, {1, 0});
  const auto turned = [](const Tensor& x) { return x.rank() == 2 ? Transposed(x, {1, 0}) : x; };
  return RealsOf(b, b.Transpose(narrow->input(0), {1, 0}),
                 {turned(stored->scale), turned(stored->zero), stored->block_size, 0});
}

Value* FullyConnected(NodeContext& node) {
  if (node.attr_or<std::string>("weights_format", "DEFAULT") != "DEFAULT")
    FailUnsupported("shuffled weights are not supported");
  Builder& b = node.builder();
  Value* x = FloatInput(node, 0);
  Value* weights = MarkedIfHybrid(node, ProductWeights(node));
  const Dim& inputs = weights->dim(0);
  const bool is_matrix = x->has_rank() && x->rank() == 2 && x->dim(1).SameAs(inputs);
  if (node.attr_or("keep_num_dims", false)) {
    x = b.RefineAxis(x, -1, inputs);
  } else if (!is_matrix) {
    x = b.RefineAxis(b.Reshape(x, b.Concat({b.Vector({-1}), b.Sizes(weights, {0})})), 1, inputs);
  }
  Value* y = TensorFlowStep(node, "BatchMatMulV2", {x, weights}, {}, {x->dtype()})[0];
  return Finished(node, y, BiasOf(node, 2, 0));
}

}  // namespace

void RegisterTfliteDense(Registry& registry) {
  registry.Add("FULLY_CONNECTED", FullyConnected);
  registry.Limit("FULLY_CONNECTED", "no shuffled weights");
}

}  // namespace tf2onnx
