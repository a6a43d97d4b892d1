#pragma once

#include "absl/container/flat_hash_map.h"
#include "tf_ops/target_ops.h"
#include "tflite_ops/builtins.h"

// A rule replaces a node of the IR by a target's op, or by simpler nodes that get their own turn.
namespace tf2onnx {

struct Spelling {
  bool is_tflite() const { return target == Runtime::kLiteRt; }
  TargetKernel KernelOf(std::string_view op) const {
    return is_tflite() ? TfliteKernel(op) : TensorFlowKernel(op);
  }
  Value* input(int64_t index) const { return node.input(index); }
  template <typename T>
  const T& attr(std::string_view name) const {
    return node.attributes.Get<T>(name);
  }
  const Type& type() const { return node.output()->type; }
  // The node as this op.
  Value* As(std::string_view op, const Values& inputs, Attributes attributes = {}) const {
    return Emit(b, op, inputs, type(), std::move(attributes));
  }
  Value* Int32(Value* x) const { return b.Cast(x, DType::kInt32); }
  Value* Int32(int64_t number) const { return b.Scalar(DType::kInt32, number); }

  Builder& b;
  const Node& node;
  Runtime target;
};

// A rule may give null to leave the node to the op of the same name.
using SpellingRules = absl::flat_hash_map<std::string_view, Value* (*)(const Spelling&)>;

void AddArithmeticRules(SpellingRules& rules);
void AddFunctionRules(SpellingRules& rules);
void AddMovementRules(SpellingRules& rules);
void AddOpaqueRules(SpellingRules& rules);
void AddProductRules(SpellingRules& rules);

// `filter` is that of the ImageConvTranspose, with its axes in the target's order.
Value* SpellConvTranspose(const Spelling& s, Value* filter);
// Gives a Loop or an If the form of TensorFlow's. Its regions are still to be spelled.
Values SpellControlFlow(const Spelling& s);
// For an emitted node whose target lacks its type or its broadcast; otherwise nothing.
Values FitKernel(const Spelling& s);

// Passes over a whole graph.
bool AvoidEmptyTensors(Graph& graph);
bool ShieldFromTensorFlow(Graph& graph);
bool MakeConvolutionsChannelsLast(Graph& graph, Runtime target);
bool FuseIntoTfliteLayers(Graph& graph);

}  // namespace tf2onnx
