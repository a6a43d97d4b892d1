#include "onnx_ops/rewrite.h"

#include "ir/traversal.h"
#include "onnx_ops/source_names.h"

namespace tf2onnx {
namespace {

// Erases dead nodes at once, so that later rules see true counts of uses.
void EraseWithDeadInputs(Graph& graph, Node* root) {
  std::vector<Node*> pending = {root};
  while (!pending.empty()) {
    Node* node = pending.back();
    pending.pop_back();
    for (int64_t i = 0; i < std::ssize(node->inputs()); ++i) {
      const Value* input = node->inputs()[i];
      node->SetInput(i, nullptr);
      Node* producer = input != nullptr ? input->producer() : nullptr;
      if (producer != nullptr && !producer->IsUsed()) pending.push_back(producer);
    }
    graph.Erase(node);
  }
}

void Replace(Builder& builder, Value* old_value, Value* new_value) {
  if (old_value->dtype() != new_value->dtype() ||
      !Compatible(old_value->type.shape, new_value->type.shape)) {
    FailInternal("a rewrite of ", old_value->producer()->op, " ", builder.origin(), " turned ",
                 ToString(old_value->type), " into ", ToString(new_value->type));
  }
  if (new_value->constant() == nullptr) builder.Refine(new_value, old_value->type.shape);
  InheritName(*new_value, old_value->name);
  old_value->ReplaceUsesWith(new_value);
}

Values Apply(const RewriteRule& rule, Builder& builder, Node& node) {
  try {
    return rule(builder, node);
  } catch (const Error& error) {
    Fail(error.kind(), node.name, ": ", error.what());
  }
}

}  // namespace

bool RewriteNodes(Graph& graph, const RewriteRule& rule, NewNodes new_nodes) {
  Builder builder(graph);
  bool changed = false;
  for (Node* node = graph.first(); node != nullptr;) {
    if (node->op == "Constant" || !node->IsUsed()) {
      node = graph.After(node);
      continue;
    }
    // The marker holds our position in the list while the rule adds and erases nodes.
    Node* marker = new_nodes == NewNodes::kRewriteToo ? graph.AddNode("", "", {}, node) : nullptr;
    builder.InsertBefore(node);
    builder.SetOrigin(node->name);
    const Values replacement = Apply(rule, builder, *node);
    Node* next = graph.After(node);
    if (!replacement.empty()) {
      for (int64_t i = 0; i < node->output_count(); ++i) {
        Replace(builder, node->output(i), replacement.at(i));
      }
      EraseWithDeadInputs(graph, node);
      if (marker != nullptr) next = graph.After(marker);
      changed = true;
    }
    if (marker != nullptr) graph.Erase(marker);
    node = next;
  }
  EraseUnusedNodes(graph);
  return changed;
}

}  // namespace tf2onnx
