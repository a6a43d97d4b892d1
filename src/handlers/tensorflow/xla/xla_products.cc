#include "handlers/registry.h"
#include "handlers/tensorflow/xla/xla_operands.h"
#include "onnx_ops/formulas/general_products.h"
#include "tf_ops/xla_dimensions.h"

namespace tf2onnx {
namespace {

Value* XlaDot(NodeContext& node) {
  return GeneralDot(node.builder(), node.input(0), node.input(1),
                    ParseDotDimensions(node.attr<std::string>("dimension_numbers")),
                    node.output_dtype());
}

Value* XlaConv(NodeContext& node) {
  Builder& b = node.builder();
  const GeneralConvolution conv = {
      .dimensions = ParseConvDimensions(node.attr<std::string>("dimension_numbers")),
      .strides = node.ConstantInts(2, "strides"),
      .kernel_dilations = node.ConstantInts(5, "kernel dilations"),
      .padding = XlaPadding(b, node.input(3), node.ConstantInts(4, "input dilations")),
      .feature_groups = node.ConstantInt(6, "group count"),
      .batch_groups = node.attr_or<int64_t>("batch_group_count", 1)};
  return GeneralConv(b, node.input(0), node.input(1), conv, node.output_dtype());
}

Values XlaEinsum(NodeContext& node) {
  return node.LowerAs(Dialect::kTensorFlow, "Einsum", node.inputs(),
                      {{"equation", node.attr<std::string>("equation")}});
}

}  // namespace

void RegisterXlaProducts(Registry& registry) {
  registry.Add({"XlaDot", "XlaDotV2"}, XlaDot);
  registry.Add({"XlaConv", "XlaConvV2"}, XlaConv);
  registry.Limit({"XlaConv", "XlaConvV2"}, "the kernel's shape must be static; no 64-bit integers");
  registry.Add("XlaEinsum", XlaEinsum);
  registry.Limit("XlaEinsum", "at most 26 labels, none repeated in the result");
}

}  // namespace tf2onnx
