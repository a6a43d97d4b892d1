#include "legalize/float16/half_precision.h"

#include "base/text.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "ir/verifier.h"
#include "legalize/float16/half_plan.h"
#include "legalize/halved_tensor.h"
#include "legalize/magnitudes.h"
#include "legalize/onnx/passes.h"
#include "onnx_ops/builder.h"

namespace tf2onnx {
namespace {

class Halver {
 public:
  Halver(Graph& graph, const HalfPlan& plan, TensorMap<Tensor>& halved_tensors)
      : graph_(graph), builder_(graph), plan_(plan), halved_tensors_(halved_tensors) {}

  void Run() {
    for (Node& node : graph_.nodes()) {
      builder_.InsertBefore(&node);
      const bool in_half = plan_.computed_in_half.contains(&node);
      for (int64_t i = 0; i < std::ssize(node.inputs()); ++i) {
        Value* input = node.inputs()[i];
        if (input == nullptr) continue;
        builder_.SetOrigin(input->producer() != nullptr ? input->producer()->name : node.name);
        if (Value* wanted = in_half ? ForHalfNode(node, i) : ForFullNode(node, i);
            wanted != input) {
          node.SetInput(i, wanted);
        }
      }
      if (in_half) RetypeResults(node);
    }
    builder_.InsertBefore(nullptr);
    for (int64_t i = 0; i < std::ssize(graph_.outputs()); ++i) {
      Value* output = graph_.outputs()[i];
      if (!retyped_.contains(output)) continue;
      builder_.SetOrigin(output->producer()->name);
      Value* full = Counterpart(output);
      if (full->name.empty()) full->name = std::exchange(output->name, "");
      graph_.results().SetInput(i, full);
    }
    EraseUnusedNodes(graph_);
  }

 private:
  Value* ForHalfNode(const Node& node, int64_t index) {
    Value* input = node.input(index);
    if (IsExactArgument(node, index)) return InFull(input);
    return input->dtype() == DType::kFloat32 ? Counterpart(input) : input;
  }

  Value* ForFullNode(const Node& node, int64_t index) {
    Value* input = node.input(index);
    if (IsOneOf(node.op, {"Shape", "Size"})) return input;
    const bool is_weight = input->constant() != nullptr && !input->constant()->is_small() &&
                           input->dtype() == DType::kFloat32 && !IsExactArgument(node, index) &&
                           plan_.stored_in_half.contains(&node);
    return is_weight ? Counterpart(Counterpart(input)) : InFull(input);
  }

  Value* InFull(Value* value) { return retyped_.contains(value) ? Counterpart(value) : value; }

  // Converts a float32 value to float16, or a float16 value to float32, once for each value.
  Value* Counterpart(Value* value) {
    Value*& other = counterparts_[value];
    if (other != nullptr) return other;
    const DType dtype = value->dtype() == DType::kFloat32 ? DType::kFloat16 : DType::kFloat32;
    if (value->constant() != nullptr && dtype == DType::kFloat16) {
      const auto [entry, is_new] = halved_tensors_.try_emplace(*value->constant());
      if (is_new) entry->second = Halved(*value->constant());
      return other = builder_.Constant(entry->second);
    }
    return other = builder_.Raw("Cast", {value}, {{"to", dtype}}, {{dtype, value->type.shape}})
                       ->output();
  }

  void RetypeResults(const Node& node) {
    for (Value* output : node.outputs()) {
      if (output->dtype() != DType::kFloat32) continue;
      output->type.dtype = DType::kFloat16;
      retyped_.insert(output);
    }
  }

  Graph& graph_;
  Builder builder_;
  const HalfPlan& plan_;
  TensorMap<Tensor>& halved_tensors_;
  ValueSet retyped_;
  absl::flat_hash_map<const Value*, Value*> counterparts_;
};

}  // namespace

void UseHalfPrecision(Graph& model, const Target& target, const Log& log) {
  const HalfPlan plan = PlanHalfPrecision(model, target);
  TensorMap<Tensor> halved_tensors;
  ForEachGraph(model, [&](Graph& graph) {
    Halver(graph, plan, halved_tensors).Run();
    GuardFinalGraph(graph);
  });
  Verify(model);
  if (!plan.unsuited_weights.empty()) {
    log.Warn(ListOf(plan.unsuited_weights, 3),
             ": kept in float32, as these weights are too large or too small for float16");
  } else if (halved_tensors.empty()) {
    log.Warn("--fp16 changed nothing: the model has no float32 weights that it could halve");
  }
  if (!plan.computed_in_half.empty()) {
    log.Notice("float16 overflows above 65504: check the model with `verify` on real inputs");
  }
}

}  // namespace tf2onnx
