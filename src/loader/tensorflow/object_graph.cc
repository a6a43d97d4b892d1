#include "loader/tensorflow/object_graph.h"

#include <deque>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/strip.h"

namespace tf2onnx {
namespace {

struct StoredObject {
  std::optional<std::string_view> key;
  absl::flat_hash_map<std::string_view, int> children;
};

std::vector<StoredObject> ObjectsOf(const tf::TrackableObjectGraph& graph) {
  std::vector<StoredObject> objects;
  for (const auto& node : graph.nodes()) {
    StoredObject& object = objects.emplace_back();
    for (const auto& attribute : node.attributes()) {
      if (attribute.name() == "VARIABLE_VALUE") object.key = attribute.checkpoint_key();
    }
    for (const auto& child : node.children()) object.children[child.local_name()] = child.node_id();
  }
  return objects;
}

// The model and its checkpoint each have a graph of objects. Children of the same name are the
// same object.
absl::flat_hash_map<int, std::string_view> KeysByObjectId(const tf::SavedObjectGraph& saved,
                                                          const std::vector<StoredObject>& stored) {
  absl::flat_hash_map<int, std::string_view> keys;
  absl::flat_hash_set<int> seen;
  for (std::deque<std::pair<int, int>> pairs = {{0, 0}}; !pairs.empty(); pairs.pop_front()) {
    const auto [saved_id, stored_id] = pairs.front();
    if (saved_id < 0 || saved_id >= saved.nodes_size() || stored_id < 0 ||
        stored_id >= std::ssize(stored) || !seen.insert(saved_id).second) {
      continue;
    }
    const auto& [key, stored_children] = stored[stored_id];
    if (key) keys[saved_id] = *key;
    for (const auto& child : saved.nodes(saved_id).children()) {
      const auto twin = stored_children.find(child.local_name());
      if (twin != stored_children.end()) pairs.emplace_back(child.node_id(), twin->second);
    }
  }
  return keys;
}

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

VariableKeys KeysByObjectGraph(const tf::MetaGraphDef& meta_graph, Checkpoint& checkpoint) {
  if (!meta_graph.has_object_graph_def() || !checkpoint.TypeOf(kObjectGraphKey)) return {};
  const Tensor serialized = checkpoint.Read(kObjectGraphKey);
  tf::TrackableObjectGraph stored;
  if (serialized.strings().size() != 1 || !stored.ParseFromString(serialized.strings()[0])) {
    FailInvalid(
        "the object graph in the SavedModel's variables is damaged; copy or download them again");
  }
  const auto keys_by_id = KeysByObjectId(meta_graph.object_graph_def(), ObjectsOf(stored));

  VariableKeys keys;
  for (const auto& [object, tensor] : CapturesOf(meta_graph)) {
    if (const auto key = keys_by_id.find(object); key != keys_by_id.end()) {
      keys[std::string(absl::StripSuffix(tensor, ":0"))] = {std::string(key->second), ""};
    }
  }
  return keys;
}

}  // namespace tf2onnx
