#include "normalize/calls/drop_other_calls.h"

#include <algorithm>

#include "ir/traversal.h"

namespace tf2onnx {

void DropOtherCalls(TensorFlowModel& model, const Signature& signature) {
  Graph& graph = *model.graph;
  const auto call = std::ranges::find(graph.nodes(), signature.call, &Node::name);
  const auto comes_from_call = [&](const Signature::Entry& output) {
    return output.tensor.starts_with(signature.call + ":");
  };
  if (call == graph.nodes().end() || !model.checkpoint || !call->control_inputs.empty() ||
      !std::ranges::all_of(signature.outputs, comes_from_call)) {
    return;
  }
  std::vector<std::string> keys;
  for (const Value* input : call->inputs()) {
    const Node& source = *input->producer();
    const auto stored = model.object_keys.find(source.name);
    if (stored != model.object_keys.end()) keys.push_back(stored->second.key);
    // What a table or another variable holds is told by the function for restoring.
    if (stored == model.object_keys.end() && input->dtype() == DType::kResource) return;
  }
  if (keys.empty()) return;
  model.checkpoint->StartVerifying(keys);

  std::vector<Node*> roots;
  for (Node& node : graph.nodes()) {
    const bool is_source =
        node.inputs().empty() && node.control_inputs.empty() && !node.attributes.Has("f");
    if (is_source || &node == &*call || node.name == model.init_op) roots.push_back(&node);
  }
  const std::vector<Node*> needed = Upstream(roots, Edges::kDataAndControl);
  const NodeSet is_needed(needed.begin(), needed.end());
  std::vector<Node*> kept;
  for (Node& node : graph.nodes()) {
    if (is_needed.contains(&node)) kept.push_back(&node);
  }
  graph.KeepOnly(kept);
}

}  // namespace tf2onnx
