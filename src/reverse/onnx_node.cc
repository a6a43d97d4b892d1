#include "reverse/onnx_node.h"

#include "loader/onnx_model.h"
#include "targets/arrays.h"

namespace tf2onnx {
namespace {

Values ByDefinition(OnnxNode& node) {
  Values given = node.inputs();
  std::erase(given, nullptr);
  return node.Run(node.builder(), *DefinitionOf(node.source(), node.inputs()), given);
}

Values Attention(OnnxNode& node) {
  const int64_t mode = node.attr_or<int64_t>("qk_matmul_output_mode", 0);
  if (node.Needs(3) && (mode == 1 || mode == 2))
    FailUnsupported("releases of ONNX disagree on what qk_matmul_output_mode=", mode, " gives");
  return ByDefinition(node);
}

}  // namespace

int64_t OnnxNode::opset() const { return attr<int64_t>(kSourceOpset); }

Value* OnnxNode::optional_input(int64_t index) const {
  return index < std::ssize(inputs_) ? inputs_[index] : nullptr;
}

Value* OnnxNode::input(int64_t index) const {
  if (optional_input(index) == nullptr) FailInvalid("its input ", index, " is missing");
  return inputs_[index];
}

Value* OnnxNode::scalar_input(int64_t index) const {
  return builder_.Reshape(input(index), Ints{});
}

Value* OnnxNode::ints_argument(std::string_view attribute, int64_t index) const {
  if (Has(attribute)) return builder_.Vector(attr<Ints>(attribute));
  Value* given = optional_input(index);
  return given != nullptr ? builder_.Int64(AsVector(builder_, given)) : nullptr;
}

bool OnnxNode::Needs(int64_t output) const {
  return output < output_count() && !source_.output(output)->uses().empty();
}

void OnnxRegistry::Add(Ops ops, Values (*handler)(OnnxNode&)) {
  for (const char* op : ops) entries_[op].handler = handler;
}

void OnnxRegistry::Add(Ops ops, Value* (*handler)(OnnxNode&)) {
  for (const char* op : ops)
    entries_[op].handler = [handler](OnnxNode& node) { return Values{handler(node)}; };
}

void OnnxRegistry::Limit(Ops ops, const char* limit) {
  for (const char* op : ops) entries_.at(op).limits.emplace_back(limit);
}

void OnnxRegistry::LimitInTflite(Ops ops, const char* limit) {
  for (const char* op : ops) entries_.at(op).tflite_limits.emplace_back(limit);
}

void OnnxRegistry::NotInTflite(Ops ops) {
  for (const char* op : ops) entries_.at(op).is_in_tflite = false;
}

const OnnxRegistry& OnnxRegistry::BuiltIn() {
  static const OnnxRegistry built_in = [] {
    OnnxRegistry registry;
    for (const auto add_family :
         {RegisterOnnxControlFlow, RegisterOnnxConvolutions, RegisterOnnxElementwise,
          RegisterOnnxIndexing, RegisterOnnxNormalizations, RegisterOnnxPools, RegisterOnnxProducts,
          RegisterOnnxQuantization, RegisterOnnxRecurrent, RegisterOnnxReductions,
          RegisterOnnxResizes, RegisterOnnxSelections, RegisterOnnxShapes, RegisterOnnxSlices,
          RegisterOnnxSources}) {
      add_family(registry);
    }
    registry.Add({"BlackmanWindow", "CenterCropPad", "HammingWindow", "HannWindow",
                  "NegativeLogLikelihoodLoss", "RotaryEmbedding", "SoftmaxCrossEntropyLoss"},
                 ByDefinition);
    registry.Add({"Attention"}, Attention);
    registry.Limit({"Attention"}, "no qk_matmul_output_mode 1 or 2");
    return registry;
  }();
  return built_in;
}

}  // namespace tf2onnx
