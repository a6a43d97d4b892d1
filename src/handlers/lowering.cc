#include "handlers/lowering.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "interface/input_types.h"
#include "ir/axes.h"
#include "ir/regions.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/run_checks.h"
#include "onnx_ops/space_to_batch.h"

namespace tf2onnx {
namespace {

// The order of an image's axes in the converted model. `side` is "inputs" or "outputs".
Ints ImageAxes(const Port& port, const Type& type, const char* side) {
  const int64_t rank = type.shape ? std::ssize(*type.shape) : 4;
  if (port.layout == Layout::kChannelsLast && (!type.shape || rank < 3))
    FailUsage("--", side, "-as-nhwc: ", port.spec.name, " is ", ToString(type),
              ", and channels-last needs a rank of 3 or more");
  if (rank < 3) {
    FailUsage("--", side, "-as-nchw: ", port.spec.name, " has the shape ", ToString(type.shape),
              ", so it is no image");
  }
  return port.AxesAtRank(rank);
}

// A shape in --inputs replaces a declaration that is at fault.
bool HasFaultyDeclaration(const Port& input) {
  const Node& node = *input.value->producer();
  return node.op == "Placeholder" && node.defect && !input.spec.sizes;
}

class Lowering {
 public:
  Lowering(const Interface& interface, const LoweringOptions& options, const Log& log)
      : interface_(interface),
        log_(log),
        builder_(*graph_),
        nodes_(options, interface.Cut(), [this](const Value* source, const Type& found) {
          return Input(source, found.shape);
        }) {}

  Lowered Run(Dialect dialect, const std::vector<Node*>& also) {
    for (const Port& port : interface_.inputs) AddInput(port);
    const auto bind_input = [&](const Port& port) {
      nodes_.Bind(port.value, {Input(port.value, {}), HasFaultyDeclaration(port)});
    };
    Values results = nodes_.options().registry.RulesOf(dialect).walk(
        {interface_, also, nodes_, builder_, bind_input, problems_});
    results = AfterRunChecks(builder_, results);
    for (size_t i = 0; i < results.size(); ++i) AddOutput(interface_.outputs[i], results[i]);
    AddNeededFailures();
    if (problems_.empty()) ReportWarnings();
    EraseUnusedNodes(*graph_);
    ForEachGraph(*graph_, [](Graph& graph) {
      RewriteNodes(graph, [](Builder& builder, Node& node) {
        return OneOrNone(node.op == "SpaceToBatch" ? ExpandSpaceToBatch(builder, node) : nullptr);
      });
    });
    return {std::move(graph_), std::move(problems_), std::move(nodes_.types)};
  }

 private:
  struct BoundPort {
    const Port* port;
    Value* input;
  };

  void AddInput(const Port& port) {
    const DType dtype = port.value->dtype();
    const Node& node = *port.value->producer();
    Value* input = graph_->AddInput(port.written_name, {StorageType(dtype), {}});
    ports_[port.value] = {&port, input};
    inputs_by_name_.try_emplace(port.written_name, input);
    if (HasFaultyDeclaration(port)) {
      problems_.emplace_back(node, *node.defect).op = "input";
    } else if (!ExistsInOnnx(StorageType(dtype))) {
      problems_.emplace_back(node,
                             Error(ErrorKind::kUnsupported,
                                   absl::StrCat("an input can't be of type ", NameOf(dtype))));
    }
  }

  // Gives an input its shape, and returns it in the source's layout.
  Value* Input(const Value* source, const Shape& found) {
    const auto [port, input] = ports_.at(source);
    builder_.SetOrigin(source->producer()->name);
    const Type type = {source->dtype(),
                       InputShape(interface_, *port, found, graph_->symbols, log_)};
    if (port->layout == Layout::kAsInSource) return builder_.Refine(input, LoweredType(type).shape);
    const Ints axes = ImageAxes(*port, type, "inputs");
    builder_.Refine(input, Pick(type.shape.value_or(Dims(axes.size())), axes));
    return builder_.Transpose(input, Inverse(axes));
  }

  void AddOutput(const Port& port, Value* value) {
    const Node& node = *port.value->producer();
    nodes_.types.emplace(port.value, SourceType(*port.value, value->type));
    if (value->type.list ||
        (port.value->dtype() == DType::kVariant && value->dtype() != DType::kVariant)) {
      problems_.emplace_back(node, Error(ErrorKind::kUnsupported,
                                         "an output can't be a list or a variant; stack it first"));
    }
    // Below a failure, the type may be unknown.
    if (port.layout != Layout::kAsInSource && value->dtype() != DType::kUnknown) {
      builder_.SetOrigin(node.name);
      value = builder_.Transpose(value, ImageAxes(port, value->type, "outputs"));
    }
    // In ONNX one name is one value, but a signature may use a key on both sides.
    std::string name = port.written_name;
    const auto twin = inputs_by_name_.find(name);
    if (twin != inputs_by_name_.end() && twin->second != value &&
        ReadsOnnx(nodes_.options().target.runtime)) {
      while (interface_.HasPortNamed(name)) name += "_out";
      log_.Warn("the output ", port.written_name, " is called ", name,
                ", as an input has its name");
    }
    graph_->AddOutput(name, value);
  }

  void AddNeededFailures() {
    if (nodes_.failures.empty()) return;
    const std::vector<Node*> needed = interface_.NeededNodes();
    const ValueSet read = interface_.ValuesReadBy(needed);
    const NodeSet is_needed(needed.begin(), needed.end());
    NodeSet reported;
    for (const bool secondary : {false, true}) {
      if (secondary && !problems_.empty()) break;
      for (const Failure& failure : nodes_.failures) {
        const Node* node = failure.problem.source;
        const auto matters = [&](const Value* output) {
          return output->index() >= failure.first_output && read.contains(output);
        };
        if (failure.is_secondary == secondary && is_needed.contains(node) &&
            std::ranges::any_of(node->outputs(), matters) && reported.insert(node).second) {
          problems_.push_back(failure.problem);
        }
      }
    }
  }

  void ReportWarnings() const {
    if (nodes_.warnings.empty()) return;
    std::map<std::string, std::vector<std::string>> nodes_by_warning;
    for (const Node* node : interface_.NeededNodes()) {
      const auto found = nodes_.warnings.find(node);
      if (found == nodes_.warnings.end()) continue;
      for (const std::string& warning : found->second)
        nodes_by_warning[warning].push_back(node->name);
    }
    for (const auto& [warning, nodes] : nodes_by_warning)
      log_.Warn(ListOf(nodes, 1), ": ", warning);
  }

  const Interface& interface_;
  const Log& log_;
  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  Builder builder_;
  absl::flat_hash_map<const Value*, BoundPort> ports_;
  absl::flat_hash_map<std::string, const Value*> inputs_by_name_;
  NodeLowering nodes_;
  Problems problems_;
};

}  // namespace

Type Lowered::TypeOf(const Value& source) const {
  const auto found = types.find(&source);
  return found != types.end() ? found->second : Type{source.dtype(), DeclaredShape(source)};
}

std::vector<Declaration> Lowered::DeclarePorts(const std::vector<Port>& ports) const {
  std::vector<Declaration> declarations;
  declarations.reserve(ports.size());
  for (const Port& port : ports)
    declarations.push_back(Declare(port, TypeOf(*port.value), graph->symbols));
  return declarations;
}

Lowered Lower(const Interface& interface, const LoweringOptions& options, const Log& log,
              const std::vector<Node*>& also) {
  const std::vector<Port>& ports = interface.outputs.empty() ? interface.inputs : interface.outputs;
  if (ports.empty() && also.empty()) return {std::make_unique<Graph>()};
  const Node* any_node = ports.empty() ? also[0] : ports[0].value->producer();
  return Lowering(interface, options, log).Run(any_node->dialect, also);
}

Values WalkInOrder(const Walk& walk) {
  std::ranges::for_each(walk.interface.inputs, walk.bind_input);
  Values outputs = walk.interface.OutputValues();
  std::vector<Node*> roots = Producers(outputs, walk.nodes.cut());
  roots.insert(roots.end(), walk.also.begin(), walk.also.end());
  for (const Node* node : Upstream(roots, Edges::kData, walk.nodes.cut()))
    walk.nodes.Lower(walk.builder, *node, node->inputs());
  for (Value*& output : outputs) output = walk.nodes.Find(walk.builder, output).value;
  return outputs;
}

}  // namespace tf2onnx
