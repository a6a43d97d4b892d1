// Constants, state, and the operators that only change how a tensor is stored.

#include "handlers/registry.h"
#include "handlers/tflite/quantized_operands.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/tensor_movement.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {
namespace {

Value* Weights(NodeContext& node) {
  Builder& b = node.builder();
  const auto& tensor = node.attr<Tensor>("value");
  const Value& output = *node.source().output();
  if (IsComplex(tensor.dtype())) {
    Ints pairs = tensor.shape();
    pairs.push_back(2);
    return b.Constant(Reinterpreted(tensor, StorageType(tensor.dtype()), pairs));
  }
  const bool dequantizes =
      output.quantization && IsFloat(output.dtype()) && IsInteger(tensor.dtype());
  return dequantizes ? ComputedReals(b, b.Constant(tensor), *output.quantization)
                     : b.Constant(tensor);
}

Value* Dequantized(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (!IsNumberOrBool(x->dtype())) FailInvalid("it can't take ", NameOf(x->dtype()));
  if (!node.has_attr(kExpandsWeights))
    return CastKeepingWeightsNarrow(b, RealInput(node, 0), DType::kFloat32);
  if (const Node* weights = NarrowWeights(x);
      weights != nullptr && QuantizationOfInput(node, 0) != nullptr)
    return ComputedReals(b, weights->input(0), *QuantizationOfInput(node, 0));
  return b.Cast(RealInput(node, 0), DType::kFloat32);
}

// Storing the result does the rest.
Value* Requantized(NodeContext& node) {
  Value* x = node.input(0);
  return IsInteger(x->dtype()) ? RealInput(node, 0) : x;
}

Value* FirstValue(NodeContext& node) {
  if (node.input_count() == 0)
    FailInvalid("nothing gives this variable a first value; leave --reset-state out to feed one");
  return node.input(0);
}

}  // namespace

void RegisterTfliteSources(Registry& registry) {
  registry.Add("Const", Weights);
  registry.Add(kTfliteState, FirstValue);
  registry.Add("DEQUANTIZE", Dequantized);
  registry.Add("QUANTIZE", Requantized);
  // The loader has expanded the sparse tensor, or has followed the variable.
  registry.Add({"ASSIGN_VARIABLE", "DENSIFY", "READ_VARIABLE"},
               [](NodeContext& node) { return node.input(0); });
  // So a handle is needed only as an argument of a subgraph, which never reads it.
  registry.Add({"HASHTABLE", "VAR_HANDLE"},
               [](NodeContext& node) { return node.builder().Scalar(DType::kInt32, 0); });
  registry.Limit("ASSIGN_VARIABLE", "what a run leaves for the next is an input and an output");
  registry.Limit("QUANTIZE", "a tie rounds to even, not away from zero");
}

}  // namespace tf2onnx
