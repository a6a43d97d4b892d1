#include "handlers/registry.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

Value* Product(NodeContext& node, Value* left, Value* right, bool swap_left, bool swap_right) {
  Builder& b = node.builder();
  if (swap_left) left = SwapLastAxes(b, left);
  if (swap_right) right = SwapLastAxes(b, right);
  left = CastKeepingWeightsNarrow(b, left, node.output_dtype());
  right = CastKeepingWeightsNarrow(b, right, node.output_dtype());
  return b.Op("MatMul", {left, right});
}

Value* MatMul(NodeContext& node) {
  return Product(node, node.input_of_rank(0, 2), node.input_of_rank(1, 2),
                 node.attr<bool>("transpose_a"), node.attr<bool>("transpose_b"));
}

Value* BatchMatMul(NodeContext& node) {
  return Product(node, node.input(0), node.input(1), node.attr<bool>("adj_x"),
                 node.attr<bool>("adj_y"));
}

}  // namespace

void RegisterMatrixProducts(Registry& registry) {
  registry.Add("MatMul", MatMul);
  registry.Add({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, BatchMatMul);
}

}  // namespace tf2onnx
