#include "emitter/onnx/value_origins.h"

#include "emitter/onnx/naming.h"
#include "ir/axes.h"
#include "ir/regions.h"
#include "onnx_ops/source_names.h"

namespace tf2onnx {
namespace {

class Lister {
 public:
  Lister(const Graph& graph, const Interface& interface) : names_(graph) {
    for (size_t i = 0; i < interface.outputs.size(); ++i)
      Know(graph.outputs()[i], interface.outputs[i]);
    for (const Value* input : graph.inputs()) {
      const Port& port = interface.inputs[input->index()];
      Know(input, port);
      Add(input, {.source_node = port.value->producer()->name});
    }
    AddNodes(graph);
  }

  std::vector<ValueOrigin> origins;

 private:
  void Know(const Value* value, const Port& port) {
    const bool is_permuted = port.layout == Layout::kChannelsFirst && value->has_rank();
    tensors_[value] = {port.value->name, is_permuted ? ToChannelsFirst(value->rank()) : Ints()};
  }

  void AddNodes(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      for (const Graph* region : RegionsOf(node)) {
        for (const Value* input : region->inputs()) Add(input, {.source_node = node.name});
        AddNodes(*region);
      }
      ValueOrigin origin = {.source_node = node.name};
      if (node.op != "Constant") origin = {"", names_.nodes.at(&node), node.op, node.name};
      for (const Value* output : node.outputs()) Add(output, origin);
    }
  }

  std::optional<SourceTensor> TensorOf(const Value* value) const {
    if (tensors_.contains(value)) return tensors_.at(value);
    if (auto named = ParseSourceName(value->name)) return named;
    const Node* node = value->producer();
    if (node == nullptr || node->op != "Transpose" || !tensors_.contains(node->input(0)))
      return std::nullopt;
    return Permuted(tensors_.at(node->input(0)), node->attributes.Get<Ints>("perm"));
  }

  void Add(const Value* value, ValueOrigin origin) {
    origin.name = names_.values.at(value);
    if (const std::optional<SourceTensor> tensor = TensorOf(value)) {
      tensors_[value] = *tensor;
      origin.source_tensor = tensor->name;
      origin.permutation = tensor->permutation;
    }
    if (listed_.insert(origin.name).second) origins.push_back(std::move(origin));
  }

  Names names_;
  absl::flat_hash_map<const Value*, SourceTensor> tensors_;
  absl::flat_hash_set<std::string> listed_;
};

}  // namespace

std::vector<ValueOrigin> ValueOrigins(const Graph& graph, const Interface& interface) {
  return Lister(graph, interface).origins;
}

}  // namespace tf2onnx
