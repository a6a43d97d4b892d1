#include "handlers/lowering.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "handlers/tensorflow/block_lowering.h"
#include "handlers/tensorflow/dialect.h"
#include "interface/input_types.h"
#include "ir/axes.h"
#include "ir/cycle_error.h"
#include "ir/regions.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/space_to_batch.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

class Lowering {
 public:
  Lowering(const Interface& interface, int opset, const CustomOps& custom_ops, const Log& log)
      : interface_(interface),
        log_(log),
        builder_(*graph_),
        cut_(interface.Cut()),
        blocks_(opset, custom_ops, cut_, [this](const Value* source, const Type& found) {
          return Input(source, found.shape);
        }) {}

  Lowered Run(const std::vector<Node*>& also) {
    for (const Port& port : interface_.inputs) {
      const Type type = {StorageType(port.value->dtype()), std::nullopt};
      ports_[port.value] = {&port, graph_->AddInput(port.onnx_name, type)};
    }
    const Raised raised = RaiseWithTypeSources(also);
    for (const Port& port : interface_.inputs) {
      if (raised.stops.contains(port.value)) blocks_.Bind(port.value, Input(port.value, {}));
    }
    const Values results = blocks_.Lower(builder_, raised.block);
    Lowered result;
    result.types = blocks_.types();
    for (size_t i = 0; i < interface_.outputs.size(); ++i) {
      const Value* source = interface_.outputs[i].value;
      result.types.emplace(source, SourceType(*source, results[i]->type));
      AddOutput(interface_.outputs[i], results[i]);
    }
    result.problems = InterfaceProblems(raised.hidden_outputs);
    AddNeededFailures(result.problems);
    if (result.problems.empty()) ReportWarnings();
    EraseUnusedNodes(*graph_);
    ForEachGraph(*graph_, [](Graph& graph) {
      RewriteNodes(graph, [](Builder& builder, Node& node) {
        return OneOrNone(node.op == "SpaceToBatch" ? ExpandSpaceToBatch(builder, node) : nullptr);
      });
    });
    result.graph = std::move(graph_);
    return result;
  }

 private:
  struct BoundPort {
    const Port* port;
    Value* input;
  };

  struct Raised {
    Block block;
    // The inputs above which nothing is lowered.
    ValueSet stops;
    // Those that exist only inside a loop or a branch.
    Values hidden_outputs;
  };

  // What is above a cut is lowered too, only to learn the type of the tensor there.
  Raised RaiseWithTypeSources(const std::vector<Node*>& also) const {
    Values above_cuts;
    ValueSet stops;
    for (const Port& port : interface_.inputs) {
      if (port.spec.sizes) {
        stops.insert(port.value);
      } else {
        above_cuts.push_back(port.value);
      }
    }
    try {
      return Raise(above_cuts, also, stops);
    } catch (const CycleError&) {
      return Raise({}, {}, cut_);  // The outputs may not need that part.
    }
  }

  Raised Raise(const Values& above_cuts, std::vector<Node*> roots, ValueSet stops) const {
    Values wanted = interface_.OutputValues();
    const size_t output_count = wanted.size();
    wanted.insert(wanted.end(), above_cuts.begin(), above_cuts.end());
    const size_t node_count = roots.size();
    for (Node* root : Producers(wanted, stops)) roots.push_back(root);
    const std::vector<Node*> order = Upstream(roots, Edges::kDataAndControl, stops);
    const Scopes scopes(order, cut_);
    for (const Value* value : above_cuts) {
      if (scopes.Of(value->producer()) != nullptr || IsGate(*value->producer()))
        stops.insert(value);
    }
    for (size_t i = 0; i < node_count; ++i) {
      for (Value* output : roots[i]->outputs()) {
        if (scopes.Of(output) == nullptr) wanted.push_back(output);
      }
    }
    Values hidden_outputs;
    for (size_t i = 0; i < output_count; ++i) {
      if (scopes.Of(wanted[i]) != nullptr) hidden_outputs.push_back(wanted[i]);
    }
    return {RaiseControlFlow(wanted, order, scopes, stops), stops, hidden_outputs};
  }

  Value* Input(const Value* source, const Shape& found) {
    const auto [port, input] = ports_.at(source);
    builder_.SetOrigin(source->producer()->name);
    Shape shape = InputShape(interface_, *port, found, graph_->symbols, log_);
    if (!port->as_channels_first) {
      return builder_.Refine(input, LoweredType({source->dtype(), shape}).shape);
    }
    const int64_t rank = ImageRank(*port, shape, "--inputs-as-nchw");
    builder_.Refine(input, Pick(shape.value_or(Dims(rank)), ToChannelsFirst(rank)));
    return builder_.Transpose(input, ToChannelsLast(rank));
  }

  static int64_t ImageRank(const Port& port, const Shape& shape, std::string_view flag) {
    if (shape && shape->size() < 3) {
      FailUsage(flag, ": ", port.spec.name, " has the shape ", ToString(shape),
                ", so it is no image");
    }
    return shape ? std::ssize(*shape) : 4;
  }

  void AddOutput(const Port& port, Value* value) {
    if (value->type.list ||
        (port.value->dtype() == DType::kVariant && value->dtype() != DType::kVariant))
      list_outputs_.push_back(port.value);
    if (port.as_channels_first) {
      builder_.SetOrigin(port.value->producer()->name);
      const int64_t rank = ImageRank(port, value->type.shape, "--outputs-as-nchw");
      value = builder_.Transpose(value, ToChannelsFirst(rank));
    }
    // In ONNX one name is one value, but a signature may use a key on both sides.
    std::string name = port.onnx_name;
    const Values inputs = graph_->inputs();
    const auto twin = std::ranges::find(inputs, name, &Value::name);
    if (twin != inputs.end() && *twin != value) {
      while (interface_.HasPortNamed(name)) name += "_out";
      log_.Warn("the output ", port.onnx_name, " is called ", name, ", as an input has its name");
    }
    graph_->AddOutput(name, value);
  }

  std::vector<Problem> InterfaceProblems(const Values& hidden_outputs) const {
    std::vector<Problem> problems;
    for (const Port& port : interface_.inputs) {
      if (ExistsInOnnx(StorageType(port.value->dtype()))) continue;
      problems.push_back(
          {port.value->producer(),
           Error(ErrorKind::kUnsupported,
                 absl::StrCat("an input can't be of type ", NameOf(port.value->dtype())))});
    }
    for (const Value* output : list_outputs_) {
      problems.push_back(
          {output->producer(), Error(ErrorKind::kUnsupported,
                                     "an output can't be a list or a variant; stack it first")});
    }
    for (const Value* output : hidden_outputs) problems.push_back(WhyHidden(*output));
    return problems;
  }

  void AddNeededFailures(std::vector<Problem>& problems) const {
    if (blocks_.failures().empty()) return;
    const std::vector<Node*> needed = interface_.NeededNodes();
    const ValueSet read = interface_.ValuesReadBy(needed);
    const NodeSet is_needed(needed.begin(), needed.end());
    NodeSet reported;
    for (const bool secondary : {false, true}) {
      if (secondary && !problems.empty()) break;
      for (const Failure& failure : blocks_.failures()) {
        const auto matters = [&](const Value* output) {
          return output->index() >= failure.first_output && read.contains(output);
        };
        if (failure.is_secondary == secondary && is_needed.contains(failure.node) &&
            std::ranges::any_of(failure.node->outputs(), matters) &&
            reported.insert(failure.node).second) {
          problems.push_back({failure.node, failure.error});
        }
      }
    }
  }

  // A damaged Merge or Exit leaves everything below it inside its branch or loop.
  Problem WhyHidden(const Value& output) const {
    for (const Node* node : Upstream({output.producer()}, Edges::kData, cut_)) {
      if (node->defect) return {node, *node->defect};
    }
    return {output.producer(),
            Error(ErrorKind::kUnsupported,
                  "it exists only inside a loop or a branch, so it can't be an output")};
  }

  void ReportWarnings() const {
    if (blocks_.warnings().empty()) return;
    std::map<std::string, std::vector<std::string>> nodes_by_warning;
    for (const Node* node : interface_.NeededNodes()) {
      const auto found = blocks_.warnings().find(node);
      if (found == blocks_.warnings().end()) continue;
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
  ValueSet cut_;
  BlockLowering blocks_;
  Values list_outputs_;
};

}  // namespace

Lowered Lower(const Interface& interface, int opset, const Log& log, const std::vector<Node*>& also,
              const CustomOps& custom_ops) {
  return Lowering(interface, opset, custom_ops, log).Run(also);
}

}  // namespace tf2onnx
