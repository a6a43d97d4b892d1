#include "interface/serialized_examples.h"

#include <algorithm>

#include "interface/input_types.h"
#include "interface/parsed_features.h"
#include "ir/match.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/scopes.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

bool OnlyReshapes(const Node& node) {
  return !node.defect && !node.inputs().empty() && node.output_count() == 1 &&
         IsOneOf(node.op,
                 {"Identity", "EnsureShape", "ExpandDims", "Reshape", "Squeeze", "StopGradient"});
}

// The tensor and its reshaped forms, each after the one that it is made from.
Values FormsOf(Value* tensor, const ValueSet& cut) {
  Values forms = {tensor};
  for (size_t i = 0; i < forms.size(); ++i) {
    for (const Use& use : forms[i]->uses()) {
      if (use.index != 0 || !OnlyReshapes(*use.node)) continue;
      if (Value* below = use.node->output(); below != tensor && !cut.contains(below))
        forms.push_back(below);
    }
  }
  return forms;
}

// As far as the file tells, or the nodes down from `source`, whose rank may be unknown.
std::optional<int64_t> RankBelow(const Value* value, const Value* source,
                                 std::optional<int64_t> source_rank) {
  int64_t added = 0;
  for (; value != source; value = value->producer()->input(0)) {
    const Node& node = *value->producer();
    const Shape declared =
        node.op == "EnsureShape" ? node.attributes.Get<Shape>("shape") : DeclaredShape(*value);
    if (declared) return std::ssize(*declared) + added;
    if (node.op == "Reshape") {
      const Tensor* shape = Above(node.input(1), {"Identity"})->constant();
      return shape != nullptr ? std::optional(shape->size() + added) : std::nullopt;
    }
    if (node.op == "ExpandDims") ++added;
    if (node.op != "Squeeze") continue;
    const Ints axes = node.attributes.GetOr<Ints>("squeeze_dims", {});
    if (axes.empty()) return std::nullopt;
    added -= std::ssize(axes);
  }
  return source_rank ? std::optional(*source_rank + added) : std::nullopt;
}

// Where the file states no rank: one Example if that gives the parser its rank, or else a vector.
Dims LikelyShape(const Node& parser, const Value* source) {
  const int64_t wanted =
      RankOfExamples(parser).value_or(RankBelow(parser.input(0), source, {}).value_or(1));
  const bool is_scalar = RankBelow(parser.input(0), source, 0) == wanted &&
                         (wanted == 0 || RankBelow(parser.input(0), source, 1) != wanted);
  return Dims(is_scalar ? 0 : 1);
}

void SetShapeOfExamples(SerializedExamples& examples, const Interface& interface) {
  const auto port = std::ranges::find(interface.inputs, examples.tensor, &Port::value);
  const bool is_input = port != interface.inputs.end();
  const bool is_given = is_input && port->spec.sizes;
  Symbols symbols;
  Shape shape = is_given ? port->spec.ResolveShape(symbols) : DeclaredShape(*examples.tensor);
  if (!shape && is_input) shape = port->signature_shape;
  if (!shape) shape = LikelyShape(*examples.parsers[0].node, examples.tensor);
  if (interface.batch && !shape->empty() && !(is_given && shape->front().is_static()))
    shape->front() = *interface.batch;
  for (const Dim& size : *shape) {
    examples.shape.push_back(size.is_static() ? size.value() : -1);
    if (!size.is_static()) examples.batch_name = symbols.NameOf(size).value_or("");
  }
  if (std::ranges::count(examples.shape, -1) > 1) {
    FailUnsupported("the Examples in ", examples.tensor->name, " have the shape ", ToString(shape),
                    ", and --features-as-inputs makes one axis of that; fix all sizes but one "
                    "in --inputs");
  }
}

void RequireTopLevel(const std::vector<Node*>& parsers, const ValueSet& cut) {
  const Scopes scopes(Upstream(parsers, Edges::kDataAndControl, cut), cut);
  for (const Node* parser : parsers) {
    if (scopes.Of(parser) == nullptr) continue;
    FailUnsupported("the ", parser->op, " ", parser->name, " is inside a loop or a branch, where ",
                    "--features-as-inputs can't feed it; export the model with one ",
                    "tf.io.parse_example for the whole batch");
  }
}

}  // namespace

Value* ExamplesBehind(Value* value, const ValueSet& cut) {
  ValueSet seen;
  while (!cut.contains(value) && OnlyReshapes(*value->producer()) && seen.insert(value).second)
    value = value->producer()->input(0);
  return value;
}

std::vector<SerializedExamples> FindExamples(const Interface& interface) {
  const ValueSet cut = interface.Cut();
  Values sources = interface.InputValues();
  std::vector<Node*> parsers;
  for (Node* node : interface.NeededNodes()) {
    if (IsPlaceholder(*node) && node->output_count() == 1) sources.push_back(node->output());
    if (!ParsesExamples(*node)) continue;
    parsers.push_back(node);
    sources.push_back(ExamplesBehind(node->input(0), cut));
  }
  RequireTopLevel(parsers, cut);
  std::vector<SerializedExamples> found;
  ValueSet seen;
  for (Value* source : sources) {
    if (source->dtype() != DType::kString || !seen.insert(source).second) continue;
    SerializedExamples examples = {source};
    for (const Value* form : FormsOf(source, cut)) {
      for (const Use& use : form->uses()) {
        if (use.index == 0 && ParsesExamples(*use.node)) examples.parsers.push_back({use.node});
      }
    }
    if (examples.parsers.empty()) continue;
    SetShapeOfExamples(examples, interface);
    for (auto& [node, takes_batch] : examples.parsers) {
      const auto rank = RankBelow(node->input(0), source, std::ssize(examples.shape));
      takes_batch = RankOfExamples(*node).value_or(rank.value_or(1)) != 0;
    }
    found.push_back(std::move(examples));
  }
  return found;
}

void RequireOnlyShapesRead(const Values& examples, const Interface& interface) {
  if (examples.empty()) return;
  const std::vector<Node*> order = interface.NeededNodes();
  const NodeSet needed(order.begin(), order.end());
  const ValueSet cut = interface.Cut();
  const auto refuse = [](const auto&... reader) {
    FailUnsupported("--features-as-inputs drops the serialized Examples, but ", reader...,
                    " needs them; leave that part out with --outputs");
  };
  for (Value* tensor : examples) {
    for (const Value* form : FormsOf(tensor, cut)) {
      const auto output = std::ranges::find(interface.outputs, form, &Port::value);
      if (output != interface.outputs.end()) refuse("the output ", output->spec.name);
      for (const Use& use : form->uses()) {
        const Node& node = *use.node;
        if (needed.contains(&node) && !OnlyReshapes(node) && !ReadsOnlyShape(node))
          refuse("the ", node.op, " ", node.name);
      }
    }
  }
}

}  // namespace tf2onnx
