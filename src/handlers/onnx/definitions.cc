#include <numbers>

#include "handlers/onnx/arguments.h"
#include "loader/onnx/onnx_model.h"
#include "loader/onnx/onnx_schemas.h"

// Ops that are built from the functions by which ONNX defines them.
namespace tf2onnx {
namespace {

Values ByDefinition(NodeContext& node) {
  Values given = node.inputs();
  std::erase(given, nullptr);
  return node.Run(node.builder(), *DefinitionOf(node.source(), node.inputs()), given);
}

// Opset 29 made the coefficients attributes, with other values.
Value* HammingWindow(NodeContext& node) {
  Builder& b = node.builder();
  const DType dtype = ElementTypeOf(node.attr<int64_t>("output_datatype"));
  if (dtype == DType::kString) FailInvalid("it can't give strings");
  const DType working = dtype == DType::kFloat64 ? dtype : DType::kFloat32;
  Value* size = node.scalar_input(0);
  Value* period = b.Cast(b.Sub(size, int{!node.flag("periodic")}), working);
  Value* angles = b.Mul(b.Cast(b.Iota(size), working), b.Div(2 * std::numbers::pi, period));
  Value* wave = b.Mul(b.Op("Cos", {angles}), node.attr_or("beta", 21.0F / 46));
  return b.Cast(b.Sub(node.attr_or("alpha", 25.0F / 46), wave), dtype);
}

}  // namespace

void RegisterOnnxDefinitions(Registry& registry) {
  registry.Add({"BlackmanWindow", "CenterCropPad", "HannWindow", "NegativeLogLikelihoodLoss",
                "RotaryEmbedding", "SoftmaxCrossEntropyLoss"},
               ByDefinition);
  registry.Add("HammingWindow", HammingWindow);
}

}  // namespace tf2onnx
