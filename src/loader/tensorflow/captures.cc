#include "loader/tensorflow/captures.h"

namespace tf2onnx {
namespace {

const tf::SavedConcreteFunction* CalleeOf(const tf::NodeDef& node,
                                          const tf::SavedObjectGraph& saved) {
  for (const tf::AttrEntry& attr : node.attr()) {
    if (attr.key() != "f") continue;
    const auto found = saved.concrete_functions().find(attr.value().func().name());
    if (found != saved.concrete_functions().end()) return &found->second;
  }
  return nullptr;
}

}  // namespace

std::vector<Capture> CapturesOf(const tf::MetaGraphDef& meta_graph) {
  std::vector<Capture> captures;
  for (const tf::NodeDef& node : meta_graph.graph_def().node()) {
    const tf::SavedConcreteFunction* callee = CalleeOf(node, meta_graph.object_graph_def());
    if (callee == nullptr) continue;
    // The captures are the last data inputs.
    int position = node.input_size();
    while (position > 0 && node.input(position - 1).starts_with('^')) --position;
    position -= callee->bound_inputs_size();
    if (position < 0) continue;
    for (const int object : callee->bound_inputs()) {
      captures.push_back({object, node.input(position++)});
    }
  }
  return captures;
}

}  // namespace tf2onnx
