#include "emitter/tensorflow/weights.h"

#include "base/checked_math.h"
#include "emitter/tensorflow/tf_attributes.h"
#include "ir/regions.h"
#include "ir/tensor_map.h"
#include "ir/traversal.h"
#include "tf_ops/target_ops.h"
#include "tf_ops/tensor_proto.h"

namespace tf2onnx {
namespace {

using TensorsByNode = absl::flat_hash_map<const tf::NodeDef*, Tensor>;

// How many Constants hold each weight.
TensorMap<int64_t> CountWeights(Graph& graph) {
  TensorMap<int64_t> counts;
  ForEachGraph(graph, [&](Graph& each) {
    for (const Node& node : each.nodes()) {
      if (const Tensor* weight = WeightOf(node)) ++counts[*weight];
    }
  });
  return counts;
}

// Gives each region of an If or a While one more argument, and returns these. A While carries it
// along unchanged.
Values PassIn(Node& node, Value* value) {
  node.AddInput(value);
  Values arguments;
  for (Graph* region : RegionsOf(node)) arguments.push_back(region->AddInput("", value->type));
  if (const auto* body = node.attributes.GetIf<Region>("body")) {
    body->graph->AddOutput("", arguments[body->position]);
    node.AddOutput(value->type);
    auto shapes = node.attributes.Get<std::vector<Shape>>("output_shapes");
    shapes.push_back(value->type.shape);
    node.attributes.Set("output_shapes", shapes);
  }
  return arguments;
}

// Moves them by one level: from the regions of this graph's nodes to the graph.
void TakeWeightsFromRegions(Graph& graph, const std::function<bool(const Tensor&)>& moves) {
  TensorMap<Value*> constants;
  for (Node& node : graph.nodes()) {
    if (const Tensor* weight = WeightOf(node)) constants.emplace(*weight, node.output());
    const std::vector<Graph*> regions = RegionsOf(node);
    TensorMap<Values> arguments;
    for (size_t i = 0; i < regions.size(); ++i) {
      for (const Node& inner : regions[i]->nodes()) {
        const Tensor* weight = WeightOf(inner);
        if (weight == nullptr || !moves(*weight)) continue;
        if (!constants.contains(*weight)) {
          Node* copy = graph.AddNode(inner.op, inner.name, {}, &node);
          copy->attributes = inner.attributes;
          constants[*weight] = copy->AddOutput(weight->type());
        }
        if (!arguments.contains(*weight)) arguments[*weight] = PassIn(node, constants.at(*weight));
        inner.output()->ReplaceUsesWith(arguments.at(*weight)[i]);
      }
      EraseUnusedNodes(*regions[i]);
    }
  }
}

StreamedMessage ValueEntry(const Tensor& tensor) {
  tf::TensorProto header;
  header.set_dtype(ToProto(tensor.dtype()));
  WriteShape(tensor.type().shape, *header.mutable_tensor_shape());
  StreamedMessage content(header.SerializeAsString());
  content.AddField(tf::TensorProto::kTensorContentFieldNumber, tensor);
  StreamedMessage value;
  value.AddField(tf::AttrValue::kTensorFieldNumber, content);
  StreamedMessage entry;
  entry.AddField(tf::AttrEntry::kKeyFieldNumber, StreamedMessage("value"));
  entry.AddField(tf::AttrEntry::kValueFieldNumber, value);
  return entry;
}

StreamedMessage TakeNodes(google::protobuf::RepeatedPtrField<tf::NodeDef>& nodes, int field,
                          const TensorsByNode& weights) {
  StreamedMessage all;
  for (const tf::NodeDef& node : nodes) {
    StreamedMessage bytes(node.SerializeAsString());
    if (weights.contains(&node))
      bytes.AddField(tf::NodeDef::kAttrFieldNumber, ValueEntry(weights.at(&node)));
    all.AddField(field, bytes);
  }
  nodes.Clear();
  return all;
}

}  // namespace

const Tensor* WeightOf(const Node& node) {
  const Tensor* tensor = node.op == "Constant" ? node.output()->constant() : nullptr;
  const bool is_weight = tensor != nullptr && !tensor->is_small() &&
                         tensor->splat_element() == nullptr && tensor->dtype() != DType::kString;
  return is_weight ? tensor : nullptr;
}

int64_t WeightBytesOf(Graph& graph) {
  int64_t bytes = 0;
  for (const auto& [weight, count] : CountWeights(graph))
    bytes = CheckedAdd(bytes, weight.byte_size());
  return bytes;
}

void MoveWeightsOutOfRegions(Graph& graph, bool moves_all) {
  const TensorMap<int64_t> counts = CountWeights(graph);
  const auto moves = [&](const Tensor& weight) { return moves_all || counts.at(weight) > 1; };
  ForEachGraph(graph, [&](Graph& each) { TakeWeightsFromRegions(each, moves); });
  // A weight that is first used in a region may have a Constant of its own further down.
  TensorMap<Value*> first;
  for (const Node& node : graph.nodes()) {
    const Tensor* weight = WeightOf(node);
    if (weight != nullptr && !first.emplace(*weight, node.output()).second)
      node.output()->ReplaceUsesWith(first.at(*weight));
  }
  EraseUnusedNodes(graph);
}

StreamedMessage BytesOf(tf::GraphDef& graph, const std::vector<PendingWeight>& weights) {
  TensorsByNode by_node;
  for (const auto& [node, tensor] : weights) by_node.emplace(node, tensor);
  StreamedMessage bytes = TakeNodes(*graph.mutable_node(), tf::GraphDef::kNodeFieldNumber, by_node);
  StreamedMessage library;
  for (tf::FunctionDef& function : *graph.mutable_library()->mutable_function()) {
    StreamedMessage body =
        TakeNodes(*function.mutable_node_def(), tf::FunctionDef::kNodeDefFieldNumber, by_node);
    body.Add(function.SerializeAsString());
    library.AddField(tf::FunctionDefLibrary::kFunctionFieldNumber, body);
  }
  graph.clear_library();
  bytes.AddField(tf::GraphDef::kLibraryFieldNumber, library);
  bytes.Add(graph.SerializeAsString());
  return bytes;
}

}  // namespace tf2onnx
