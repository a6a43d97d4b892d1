#include "absl/strings/strip.h"
#include "ir/match.h"
#include "normalize/passes.h"
#include "tf_ops/graph_edits.h"

namespace tf2onnx {
namespace {

bool IsComposable(std::string_view op) {
  return IsOneOf(op,
                 {"Abs",   "Acos",    "Acosh",      "Asin", "Asinh", "Atan",   "Atanh", "Ceil",
                  "Cos",   "Cosh",    "Elu",        "Exp",  "Expm1", "Floor",  "Inv",   "Log",
                  "Log1p", "Neg",     "Reciprocal", "Relu", "Relu6", "Rint",   "Round", "Rsqrt",
                  "Selu",  "Sigmoid", "Sin",        "Sinh", "Sqrt",  "Square", "Tan",   "Tanh"});
}

class Expander {
 public:
  Expander(Graph& graph, Node& fused) : graph_(graph), fused_(fused) {}

  // Null where the node is not one to expand.
  Value* Expand() {
    const std::string& op = fused_.op;
    if (op == "FusedPadConv2D") return PadAndConvolve(fused_.input(0), 1);
    if (op == "FusedResizeAndPadConv2D") return PadAndConvolve(Resize(), 2);
    if (op == "Prelu" && fused_.output()->dtype() == DType::kFloat32)
      return Prelu(fused_.input(0), fused_.input(1));
    if (op == "_UnaryOpsComposition") {
      Value* x = fused_.input(0);
      for (const std::string& step : Steps("op_names")) {
        if (!IsComposable(step)) FailInvalid("it can't apply '", step, "'");
        x = Add(step, {x});
      }
      return x;
    }
    if (!IsOneOf(op,
                 {"_FusedConv2D", "_FusedConv3D", "_FusedDepthwiseConv2dNative", "_FusedMatMul"})) {
      return nullptr;
    }
    Value* x = Add(std::string(absl::StripPrefix(op, "_Fused")), {fused_.input(0), fused_.input(1)},
                   {"strides", "padding", "explicit_paddings", "data_format", "dilations",
                    "transpose_a", "transpose_b"});
    for (const std::string& step : Steps("fused_ops")) {
      if (x != nullptr) x = AddStep(step, x);
    }
    return x;
  }

 private:
  const std::vector<std::string>& Steps(std::string_view name) const {
    return fused_.attributes.Get<std::vector<std::string>>(name);
  }

  Value* Add(const std::string& op, const Values& inputs,
             std::initializer_list<const char*> copied = {}) {
    Value* value = AddTypedOp(graph_, op, fused_.name, inputs, fused_.output()->dtype());
    for (const char* name : copied) {
      if (const Attribute* attribute = fused_.attributes.Find(name))
        value->producer()->attributes.Set(name, *attribute);
    }
    return value;
  }

  Value* Resize() {
    Value* resized = Add("ResizeBilinear", {fused_.input(0), fused_.input(1)});
    resized->producer()->attributes.Set("align_corners",
                                        fused_.attributes.Get<bool>("resize_align_corners"));
    return resized;
  }

  Value* PadAndConvolve(Value* x, int64_t paddings) {
    Value* padded = Add("MirrorPad", {x, fused_.input(paddings)}, {"mode"});
    return Add("Conv2D", {padded, fused_.input(paddings + 1)}, {"strides", "padding"});
  }

  Value* Prelu(Value* x, Value* slope) {
    return Add("Sub", {Add("Relu", {x}), Add("Mul", {slope, Add("Relu", {Add("Neg", {x})})})});
  }

  Value* AddStep(const std::string& step, Value* x) {
    if (IsOneOf(step, {"Relu", "Relu6", "Elu", "Tanh", "Sigmoid"})) return Add(step, {x});
    // These two are from TensorFlow.js.
    if (step == "NoOp") return x;
    if (step == "Prelu") return Prelu(x, NextArgument());
    if (step == "BiasAdd") return Add(step, {x, NextArgument()}, {"data_format"});
    if (step == "Add") return Add("AddV2", {x, NextArgument()});
    if (step == "LeakyRelu") {
      x = Add(step, {x});
      x->producer()->attributes.Set("alpha", fused_.attributes.Get<float>("leakyrelu_alpha"));
      return x;
    }
    if (step != "FusedBatchNorm") return nullptr;
    x = Add(step, {x, NextArgument(), NextArgument(), NextArgument(), NextArgument()},
            {"data_format", "epsilon"});
    Node& norm = *x->producer();
    norm.attributes.Set("is_training", false);
    constexpr int64_t kBatchNormOutputs = 5;
    while (norm.output_count() < kBatchNormOutputs) norm.AddOutput({x->dtype(), std::nullopt});
    return x;
  }

  Value* NextArgument() { return fused_.input(next_argument_++); }

  Graph& graph_;
  Node& fused_;
  int64_t next_argument_ = 2;
};

}  // namespace

void ExpandFusedOps(Graph& graph) {
  for (Node& node : graph.nodes()) {
    if (node.defect || node.output_count() != 1) continue;
    try {
      if (Value* plain = Expander(graph, node).Expand()) TurnIntoIdentity(node, plain);
    } catch (const Error& error) {
      node.defect = error;
    }
  }
}

}  // namespace tf2onnx
