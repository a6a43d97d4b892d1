#include "loader/tfjs/graph_repairs.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace tf2onnx {
namespace {

using NodeDefs = google::protobuf::RepeatedPtrField<tf::NodeDef>;

tf::AttrValue& AttributeNamed(tf::NodeDef& node, std::string_view name) {
  const auto found = std::ranges::find(*node.mutable_attr(), name, &tf::AttrEntry::key);
  tf::AttrEntry& entry = found != node.mutable_attr()->end() ? *found : *node.add_attr();
  entry.set_key(name);
  return *entry.mutable_value();
}

std::string_view NodeIn(std::string_view reference) {
  reference = absl::StripPrefix(reference, "^");
  return reference.substr(0, reference.find(':'));
}

// The converter adds a Prelu's slope without its type, and counts a missing bias.
void RepairFusedOp(tf::NodeDef& node) {
  const auto is_data = [](const std::string& input) { return !input.starts_with('^'); };
  const int64_t arguments = std::max<int64_t>(0, std::ranges::count_if(node.input(), is_data) - 2);
  AttributeNamed(node, "num_args").set_i(arguments);
  if (node.op() != "_FusedConv2D") return;
  const tf::DataType dtype = AttributeNamed(node, "T").type();
  auto& types = *AttributeNamed(node, "TArgs").mutable_list()->mutable_type();
  types.Clear();
  for (int64_t i = 0; i < arguments; ++i) types.Add(dtype);
}

void RepairNodes(NodeDefs& nodes) {
  for (tf::NodeDef& node : nodes) {
    if (node.op() == "FusedDepthwiseConv2dNative") node.set_op("_FusedDepthwiseConv2dNative");
    if (node.op() == "_FusedConv2D" || node.op() == "_FusedDepthwiseConv2dNative" ||
        node.op() == "_FusedMatMul")
      RepairFusedOp(node);
    if (node.op() != "Const") continue;
    const tf::DataType dtype = AttributeNamed(node, "dtype").type();
    tf::TensorProto& tensor = *AttributeNamed(node, "value").mutable_tensor();
    tensor.Clear();
    tensor.set_dtype(dtype);
    tensor.mutable_tensor_shape()->add_dim();
  }
}

// The converter renames each input that starts like a constant's name, and no result.
void RepairReferences(tf::FunctionDef& function) {
  const std::string scope = function.signature().name() + "/";
  absl::flat_hash_set<std::string> names;
  for (const tf::NodeDef& node : function.node_def()) names.insert(node.name());
  const auto repair = [&](std::string& reference) {
    const std::string_view node = NodeIn(reference);
    if (reference.starts_with('^') || names.contains(node)) return;
    if (node.starts_with(scope)) {
      reference.erase(0, scope.size());
    } else if (node != reference && names.contains(absl::StrCat(scope, node))) {
      reference.insert(0, scope);
    }
  };
  for (tf::NodeDef& node : *function.mutable_node_def())
    std::ranges::for_each(*node.mutable_input(), repair);
  for (auto& result : *function.mutable_ret()) repair(*result.mutable_value());
}

}  // namespace

void RepairGraph(tf::GraphDef& graph) {
  RepairNodes(*graph.mutable_node());
  for (tf::FunctionDef& function : *graph.mutable_library()->mutable_function()) {
    RepairNodes(*function.mutable_node_def());
    RepairReferences(function);
  }
}

void AddInitializer(const tf::GraphDef& initializer,
                    const std::map<std::string, std::string>& captured, tf::GraphDef& graph) {
  absl::flat_hash_set<std::string> tables;
  for (const tf::NodeDef& node : graph.node()) {
    if (node.op().starts_with("HashTable")) tables.insert(node.name());
  }
  const auto renamed = [&](std::string reference) {
    return tables.contains(NodeIn(reference))
               ? reference
               : reference.insert(reference.starts_with('^'), kInitializerScope);
  };
  for (tf::NodeDef& node : *graph.mutable_node()) {
    const auto tensor = captured.find(node.name());
    if (tensor == captured.end()) continue;
    node.set_op("Identity");
    node.add_input(renamed(tensor->second));
    node.clear_attr();
    AttributeNamed(node, "T").set_type(tf::DT_RESOURCE);
  }
  for (const tf::NodeDef& node : initializer.node()) {
    if (tables.contains(node.name())) continue;
    tf::NodeDef& added = *graph.add_node() = node;
    added.set_name(renamed(node.name()));
    for (std::string& input : *added.mutable_input()) input = renamed(input);
  }
  graph.mutable_library()->MergeFrom(initializer.library());
}

}  // namespace tf2onnx
