#include "tf_ops/flow_ops.h"

#include "absl/strings/strip.h"

namespace tf2onnx {
namespace {

bool Is(const Node& node, std::string_view op) {
  return absl::StripPrefix(node.op, "Ref") == op && !node.defect && !node.inputs().empty();
}

}  // namespace

bool IsSwitch(const Node& node) { return Is(node, "Switch") || Is(node, "_SwitchN"); }
bool IsMerge(const Node& node) { return Is(node, "Merge"); }
bool IsEnter(const Node& node) { return Is(node, "Enter"); }
bool IsExit(const Node& node) { return Is(node, "Exit"); }
bool IsNextIteration(const Node& node) { return Is(node, "NextIteration"); }

Node* BackEdgeOf(const Node& merge) {
  if (!IsMerge(merge) || merge.inputs().size() != 2) return nullptr;
  for (const Value* input : merge.inputs()) {
    if (IsNextIteration(*input->producer())) return input->producer();
  }
  return nullptr;
}

Value* InitialValueOf(const Node& merge) {
  return merge.input(merge.input(0)->producer() == BackEdgeOf(merge) ? 1 : 0);
}

Node* LoopCondOf(const Node& node) {
  if (!IsSwitch(node)) return nullptr;
  Node* predicate = OriginOf(node.input(1))->producer();
  return Is(*predicate, "LoopCond") ? predicate : nullptr;
}

bool IsGate(const Node& node) { return IsSwitch(node) || IsEnter(node); }

Value* OriginOf(Value* value, const ValueSet& cut) {
  constexpr int kLongestChain = 10'000;  // Ends a cycle.
  for (int step = 0; step < kLongestChain && !cut.contains(value); ++step) {
    const Node& node = *value->producer();
    if (!IsGate(node) && !Is(node, "Identity")) break;
    value = node.input(0);
  }
  return value;
}

}  // namespace tf2onnx
