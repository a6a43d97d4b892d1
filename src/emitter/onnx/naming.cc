#include "emitter/onnx/naming.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "ir/regions.h"
#include "ir/traversal.h"

namespace tf2onnx {
namespace {

// ONNX asks for dimension names that are C identifiers.
std::string DimensionName(std::string_view tensor, size_t axis) {
  std::string name(absl::StripSuffix(tensor, ":0"));
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return absl::StrCat(absl::ascii_isdigit(name[0]) ? "_" : "", name, "_dim", axis);
}

// Identity accepts a sequence only from opset 14, so a sequence is copied by appending an item and
// erasing it. Our sequences are never empty.
Value* Copy(Graph& graph, const std::string& name, Value* value) {
  if (!value->type.list) return graph.AddNode("Identity", name, {value})->AddOutput(value->type);
  Node* zero = graph.AddNode("Constant", name, {});
  zero->attributes.Set("value", Tensor::FromInts(DType::kInt64, {}, {0}));
  Value* first =
      graph.AddNode("SequenceAt", name, {value, zero->AddOutput({DType::kInt64, Dims{}})})
          ->AddOutput({value->dtype(), std::nullopt});
  Value* longer = graph.AddNode("SequenceInsert", name, {value, first})->AddOutput(value->type);
  return graph.AddNode("SequenceErase", name, {longer})->AddOutput(value->type);
}

}  // namespace

void SeparateOutputs(Graph& model) {
  ForEachGraph(model, [&](Graph& graph) {
    ValueSet taken;
    for (int64_t i = 0; i < std::ssize(graph.outputs()); ++i) {
      Value* value = graph.outputs()[i];
      const std::string& name = graph.output_names()[i];
      const bool can_be_named = value->producer() != nullptr
                                    ? value->constant() == nullptr && taken.insert(value).second
                                    : &graph == &model && value->name == name;
      if (!can_be_named) graph.results().SetInput(i, Copy(graph, name, value));
    }
  });
}

Names::Names(const Graph& graph) {
  for (const Value* input : graph.inputs()) values[input] = value_pool_.Take(input->name);
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    if (values.contains(graph.outputs()[i])) continue;
    values[graph.outputs()[i]] = value_pool_.Take(graph.output_names()[i]);
  }
  NameNodes(graph);
}

void Names::NameNodes(const Graph& graph) {
  absl::flat_hash_map<std::string_view, int> nodes_per_source;
  for (const Node& node : graph.nodes()) nodes_per_source[node.name] += node.op != "Constant";
  for (const Node& node : graph.nodes()) {
    if (node.op == "Constant") {
      NameConstant(node, nodes_per_source[node.name] > 0 || node.name.empty());
      continue;
    }
    const bool alone = nodes_per_source[node.name] == 1 && !node.name.empty();
    const std::string op = node.op.substr(node.op.rfind(':') + 1);
    const std::string name = nodes[&node] =
        node_pool_.Take(alone ? node.name : absl::StrCat(node.name, "/", op));
    for (const Value* output : node.outputs()) {
      if (values.contains(output)) continue;
      values[output] = value_pool_.Take(output->name.empty() ? op : output->name);
    }
    for (const Graph* region : RegionsOf(node)) {
      for (const Value* input : region->inputs()) {
        const Value* captured = CapturedBy(node, input);
        values.emplace(input, captured != nullptr
                                  ? std::string(values.at(captured))
                                  : value_pool_.Take(absl::StrCat(name, "/in", input->index())));
      }
      NameNodes(*region);
    }
  }
}

void Names::NameConstant(const Node& node, bool is_argument) {
  const Tensor& tensor = *node.output()->constant();
  if (!tensor.is_small()) {
    std::vector<const Value*>& alike = large_constants_[tensor.Hash()];
    for (const Value* other : alike) {
      if (!other->constant()->KnownEqual(tensor)) continue;
      values.emplace(node.output(), std::string(values.at(other)));
      return;
    }
    alike.push_back(node.output());
  }
  // The name of a node is often longer than its argument's data, and is written with each use.
  const std::string name = tensor.is_small() ? "const" : node.name + "/const";
  values[node.output()] = value_pool_.Take(is_argument ? name : node.name);
}

std::vector<Declaration> Declarations(const Graph& graph) {
  std::vector<std::pair<std::string, const Value*>> ports;
  for (const Value* input : graph.inputs()) ports.emplace_back(input->name, input);
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    ports.emplace_back(graph.output_names()[i], graph.outputs()[i]);
  }
  NamePool pool;
  for (const auto& [name, value] : ports) {
    for (const Dim& dim : value->type.shape.value_or(Dims{})) {
      if (const auto given = graph.symbols.NameOf(dim); given && !pool.Has(*given))
        pool.Take(*given);
    }
  }

  absl::flat_hash_map<Dim::Key, std::string> named;
  const auto name_of = [&](const Dim& dim, std::string_view tensor, size_t axis) {
    if (const auto given = graph.symbols.NameOf(dim)) return *given;
    std::string& name = named[dim.key()];
    if (name.empty() || dim.is_unknown()) name = pool.Take(DimensionName(tensor, axis));
    return name;
  };
  std::vector<Declaration> declarations;
  for (const auto& [name, value] : ports) {
    Declaration& declaration = declarations.emplace_back(name, value->dtype(), std::nullopt);
    if (!value->has_rank()) continue;
    auto& shape = declaration.shape.emplace();
    for (const Dim& dim : value->dims()) {
      shape.push_back(dim.is_static() ? Declaration::Size{dim.value(), ""}
                                      : Declaration::Size{-1, name_of(dim, name, shape.size())});
    }
  }
  return declarations;
}

}  // namespace tf2onnx
