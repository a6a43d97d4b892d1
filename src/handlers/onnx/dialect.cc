#include "handlers/onnx/dialect.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "base/limits.h"
#include "handlers/onnx/arguments.h"
#include "ir/traversal.h"
#include "loader/onnx/onnx_model.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/source_names.h"

namespace tf2onnx {
namespace {

ValueSet CutAt(const std::vector<OnnxPort>& inputs) {
  ValueSet cut;
  for (const OnnxPort& port : inputs) cut.insert(port.value);
  return cut;
}

const OnnxRegistry::Handler& HandlerOf(const Node& node) {
  if (node.defect) Fail(node.defect->kind(), node.defect->what());
  if (node.op == "Placeholder") FailUsage("the outputs need this input too; add it to --inputs");
  const auto& entries = OnnxRegistry::BuiltIn().entries();
  const auto found = entries.find(node.op);
  if (found == entries.end()) FailUnsupported("not supported");
  return found->second.handler;
}

// Handlers rely on the counts and types that the op's schema demands.
void RequireSchema(const Node& node, const Values& inputs, Builder& b) {
  Attributes attributes;
  for (const auto& [name, value] : node.attributes) {
    if (std::holds_alternative<Region>(value)) return;
    if (!name.starts_with('_')) attributes.Set(name, value);
  }
  Node* draft = b.Raw(node.op, inputs, attributes, std::vector<Type>(node.output_count()));
  const absl::Cleanup erase = [&] { b.graph().Erase(draft); };
  const auto opset = static_cast<int>(node.attributes.Get<int64_t>(kSourceOpset));
  if (const auto violation = ViolationOfSchema(*draft, opset)) FailInvalid(*violation);
}

class Lowering {
 public:
  LoweredOnnx Run(const OnnxInterface& interface) {
    LoweredOnnx lowered = {std::make_shared<Graph>()};
    lowered.graph->symbols = interface.symbols;
    Builder b(*lowered.graph);
    for (const OnnxPort& port : interface.inputs) {
      const Node& source = *port.value->producer();
      Noting(source, lowered, [&] {
        if (source.op == "Placeholder" && source.defect) HandlerOf(source);
        values_[port.value] = AddInput(b, port);
      });
    }
    const ValueSet cut = CutAt(interface.inputs);
    for (const Node* node : interface.NeededNodes())
      Noting(*node, lowered, [&] { Lower(b, *node, cut, /*is_definition=*/false); });
    for (const Node& node : interface.outputs[0].value->graph()->nodes()) {
      for (const Value* value : node.outputs()) {
        if (values_.contains(value)) lowered.types[value] = values_.at(value)->type;
      }
    }
    if (!lowered.problems.empty()) return lowered;
    for (const OnnxPort& port : interface.outputs) {
      Value* value = values_.at(port.value);
      b.SetOrigin(port.name);
      if (port.as_channels_last) value = b.Transpose(value, LayoutFor(port, value->type));
      lowered.graph->AddOutput(port.name, value);
    }
    EraseUnusedNodes(*lowered.graph);
    return lowered;
  }

 private:
  template <typename Step>
  static void Noting(const Node& node, LoweredOnnx& lowered, const Step& step) {
    try {
      step();
    } catch (const Error& error) {
      lowered.problems.push_back({node.name, node.op == "Placeholder" ? "input" : node.op, error});
    }
  }

  static Ints LayoutFor(const OnnxPort& port, const Type& type) {
    if (!type.shape || type.shape->size() < 3)
      FailUsage(port.name, " is ", ToString(type), ", and channels-last needs a rank of 3 or more");
    return ToChannelsLast(std::ssize(*type.shape));
  }

  static Value* AddInput(Builder& b, const OnnxPort& port) {
    b.SetOrigin(port.name);
    if (port.type.dtype == DType::kUnknown)
      FailUnsupported("the type of ", port.name, " is unknown");
    if (!port.as_channels_last) return b.Input(port.name, port.type);
    const Ints layout = LayoutFor(port, port.type);
    Value* input = b.Input(port.name, {port.type.dtype, Pick(*port.type.shape, layout)});
    return b.Transpose(input, Inverse(layout));
  }

  // Does nothing below a node that failed.
  void Lower(Builder& b, const Node& node, const ValueSet& cut, bool is_definition) {
    if (!is_definition) b.SetOrigin(node.name);
    Values results;
    if (node.output_count() == 1 && node.output()->constant() != nullptr && !node.defect) {
      results = {b.Constant(*node.output()->constant())};
    } else {
      const OnnxRegistry::Handler& handler = HandlerOf(node);
      Values inputs;
      for (const Value* input : node.inputs()) {
        if (input != nullptr && !values_.contains(input)) return;
        inputs.push_back(input != nullptr ? values_.at(input) : nullptr);
      }
      inputs.resize(node.attributes.Get<int64_t>(kOwnInputs));
      for (Value*& input : inputs) input = b.Local(input);
      RequireSchema(node, inputs, b);
      OnnxNode context(node, inputs, b,
                       [&](Builder& inner, const Graph& graph, const Values& given) {
                         return RunGraph(inner, node, graph, given, is_definition);
                       });
      results = handler(context);
    }
    results.resize(node.output_count());
    for (const Value* output : node.outputs()) {
      Value* result = results[output->index()];
      if (output->uses().empty() || cut.contains(output)) continue;
      if (result == nullptr) FailInvalid("it has too many outputs");
      if (!is_definition && result->constant() == nullptr)
        InheritName(*result, output->name + ":0");
      values_[output] = result;
    }
  }

  Values RunGraph(Builder& b, const Node& owner, const Graph& graph, const Values& given,
                  bool is_definition) {
    if (++runs_[&owner] > kMostLoopPasses && !is_definition)
      FailUnsupported("its shapes don't settle within ", kMostLoopPasses, " passes");
    const Values inputs = graph.inputs();
    if (inputs.size() != given.size())
      FailInvalid("its graph takes ", inputs.size(), " inputs, and is given ", given.size());
    for (size_t i = 0; i < inputs.size(); ++i) values_[inputs[i]] = given[i];
    is_definition = is_definition || !HasRegion(owner);
    const std::string origin = b.origin();
    const absl::Cleanup restore = [&] { b.SetOrigin(origin); };
    const ValueSet outside(owner.inputs().begin(), owner.inputs().end());
    Values outputs = graph.outputs();
    std::erase(outputs, nullptr);
    for (const Node* node : Upstream(Producers(outputs, outside), Edges::kData, outside)) {
      try {
        Lower(b, *node, {}, is_definition);
      } catch (const Error& error) {
        Fail(error.kind(), "its ", node->op, is_definition ? "" : " " + node->name, ": ",
             error.what());
      }
    }
    Values results;
    for (const Value* output : graph.outputs()) {
      if (output != nullptr && !values_.contains(output)) FailInvalid("its graph lacks an output");
      results.push_back(output != nullptr ? b.Local(values_.at(output)) : nullptr);
    }
    return results;
  }

  static bool HasRegion(const Node& node) { return IsOneOf(node.op, {"If", "Loop", "Scan"}); }

  absl::flat_hash_map<const Value*, Value*> values_;
  absl::flat_hash_map<const Node*, int> runs_;
};

}  // namespace

std::vector<Node*> OnnxInterface::NeededNodes() const {
  const ValueSet cut = CutAt(inputs);
  Values results;
  for (const OnnxPort& port : outputs) results.push_back(port.value);
  return Upstream(Producers(results, cut), Edges::kData, cut);
}

LoweredOnnx LowerOnnx(const OnnxInterface& interface) { return Lowering().Run(interface); }

}  // namespace tf2onnx
