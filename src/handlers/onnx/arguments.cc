#include "handlers/onnx/arguments.h"

#include <numbers>

#include "loader/onnx/onnx_model.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

Values ByDefinition(OnnxNode& node) {
  Values given = node.inputs();
  std::erase(given, nullptr);
  return node.Run(node.builder(), *DefinitionOf(node.source(), node.inputs()), given);
}

// Opset 29 made the coefficients attributes, with other values.
Value* HammingWindow(OnnxNode& node) {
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

void OnnxRegistry::ComputeHalvesInFloat32(Ops ops) {
  for (const char* op : ops) {
    Handler& handler = entries_.at(op).handler;
    handler = [inner = handler](OnnxNode& node) {
      Builder& b = node.builder();
      const DType dtype = node.input(0)->dtype();
      if (!IsFloat(dtype) || SizeOf(dtype) > 2) return inner(node);
      Values inputs = node.inputs();
      for (Value*& input : inputs) {
        if (input != nullptr) input = InWorkingPrecision(b, input);
      }
      OnnxNode widened = node.WithInputs(inputs);
      Values results = inner(widened);
      for (Value*& result : results) result = b.Cast(result, dtype);
      return results;
    };
  }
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
         {RegisterOnnxAttention, RegisterOnnxControlFlow, RegisterOnnxConvolutions,
          RegisterOnnxElementwise, RegisterOnnxIndexing, RegisterOnnxNormalizations,
          RegisterOnnxPools, RegisterOnnxProducts, RegisterOnnxQuantization, RegisterOnnxRecurrent,
          RegisterOnnxReductions, RegisterOnnxResizes, RegisterOnnxSelections, RegisterOnnxShapes,
          RegisterOnnxSlices, RegisterOnnxSources}) {
      add_family(registry);
    }
    registry.Add({"BlackmanWindow", "CenterCropPad", "HannWindow", "NegativeLogLikelihoodLoss",
                  "RotaryEmbedding", "SoftmaxCrossEntropyLoss"},
                 ByDefinition);
    registry.Add({"HammingWindow"}, HammingWindow);
    return registry;
  }();
  return built_in;
}

}  // namespace tf2onnx
