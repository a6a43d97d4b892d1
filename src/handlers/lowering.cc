#include "handlers/lowering.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "handlers/dispatch.h"
#include "handlers/input_types.h"
#include "ir/axes.h"
#include "normalize/op_roles.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/space_to_batch.h"

namespace tf2onnx {
namespace {

class Lowering {
 public:
  Lowering(const Interface& interface, int opset, const Log& log)
      : interface_(interface), opset_(opset), log_(log), builder_(*graph_) {}

  Lowered Run(const std::vector<Node*>& also) {
    const std::vector<Node*> needed = interface_.NeededNodes();
    for (const Port& port : interface_.inputs) {
      ports_[port.value] = {
          &port, graph_->AddInput(port.onnx_name, {StorageType(port.value->dtype()), {}})};
    }
    const std::vector<Node*> order = LoweringOrder(needed, also);
    BindInputsThatNeedNoType(order);
    for (const Node* node : order) LowerNode(*node);

    Lowered result;
    for (const auto& [source, value] : lowered_)
      result.types[source] = SourceType(*source, value->type);
    for (const Port& port : interface_.outputs) AddOutput(port);
    result.problems = ProblemsAmong(needed);
    if (result.problems.empty()) ReportWarnings(needed);
    EraseUnusedNodes(*graph_);
    RewriteNodes(*graph_, [](Builder& builder, Node& node) {
      return OneOrNone(node.op == "SpaceToBatch" ? ExpandSpaceToBatch(builder, node) : nullptr);
    });
    result.graph = std::move(graph_);
    return result;
  }

 private:
  struct BoundPort {
    const Port* port;
    Value* input;
  };
  struct Failure {
    Error error;
    // The failure matters only if one of the outputs from this one on is read.
    int64_t first_output = 0;
  };

  // What is above a cut is lowered too, only to learn the type of the tensor there.
  std::vector<Node*> LoweringOrder(const std::vector<Node*>& needed,
                                   const std::vector<Node*>& also) const {
    std::vector<Node*> roots = also;
    ValueSet cut;
    for (const Port& port : interface_.inputs) {
      if (port.spec.sizes) {
        cut.insert(port.value);
      } else {
        roots.push_back(port.value->producer());
      }
    }
    roots.insert(roots.end(), needed.begin(), needed.end());
    try {
      return Upstream(roots, Edges::kData, cut);
    } catch (const Error&) {
      return needed;  // A cycle in a part that the outputs don't need.
    }
  }

  void BindInputsThatNeedNoType(const std::vector<Node*>& order) {
    const NodeSet lowered(order.begin(), order.end());
    for (const Port& port : interface_.inputs) {
      if (port.spec.sizes || !lowered.contains(port.value->producer())) BindInput(port.value, {});
    }
  }

  void BindInput(const Value* source, const Shape& found) {
    const auto [port, input] = ports_.at(source);
    builder_.SetOrigin(source->producer()->name);
    Shape shape = InputShape(interface_, *port, found, graph_->symbols, log_);
    if (!port->as_channels_first) {
      lowered_[source] = builder_.Refine(input, LoweredType({source->dtype(), shape}).shape);
      return;
    }
    const int64_t rank = ImageRank(*port, shape, "--inputs-as-nchw");
    builder_.Refine(input, Pick(shape.value_or(Dims(rank)), ToChannelsFirst(rank)));
    lowered_[source] = builder_.Transpose(input, ToChannelsLast(rank));
  }

  static int64_t ImageRank(const Port& port, const Shape& shape, std::string_view flag) {
    if (shape && shape->size() < 3) {
      FailUsage(flag, ": ", port.spec.name, " has the shape ", ToString(shape),
                ", so it is no image");
    }
    return shape ? std::ssize(*shape) : 4;
  }

  void AddOutput(const Port& port) {
    Value* value = lowered_.at(port.value);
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

  Value* Opaque(const Value* source) {
    const Type type = LoweredType({source->dtype(), DeclaredShape(*source)});
    return builder_.Raw("Opaque", {}, {}, {type})->output();
  }

  Values RunHandler(const Node& node, const Values& inputs) {
    NodeContext context(node, inputs, builder_, opset_);
    Values results = Dispatch(context);
    if (!context.warnings().empty()) warnings_[&node] = context.warnings();
    return results;
  }

  void LowerNode(const Node& node) {
    builder_.SetOrigin(node.name);
    Values inputs;
    bool after_failure = false;
    for (const Value* source : node.inputs()) {
      const auto found = lowered_.find(source);
      inputs.push_back(found != lowered_.end() ? found->second : Opaque(source));
      after_failure = after_failure || found == lowered_.end() || doubtful_.contains(source);
    }
    Values results;
    try {
      results = RunHandler(node, inputs);
      if (std::ssize(results) < node.output_count()) {
        const Error unread(ErrorKind::kUnsupported,
                           absl::StrCat("only its first ", Counted(std::ssize(results), "output"),
                                        " can be converted"));
        failures_.emplace(&node, Failure{unread, std::ssize(results)});
      }
    } catch (const Error& error) {
      // What is unknown only because of an earlier failure is not a problem of its own.
      if (!after_failure || error.kind() != ErrorKind::kNotStatic) {
        failures_.emplace(&node, Failure{error});
      }
    }
    for (const Value* source : node.outputs()) {
      if (lowered_.contains(source)) continue;
      const bool failed = source->index() >= std::ssize(results);
      Value* value = failed ? Opaque(source) : results[source->index()];
      if (ports_.contains(source)) {
        BindInput(source, SourceType(*source, value->type).shape);
        continue;
      }
      if (failed || after_failure) doubtful_.insert(source);
      if (value->name.empty()) value->name = source->name;
      lowered_[source] = value;
    }
  }

  std::vector<Problem> ProblemsAmong(const std::vector<Node*>& needed) const {
    const ValueSet read = interface_.NeededValues();
    std::vector<Problem> problems;
    for (const Port& port : interface_.inputs) {
      if (ExistsInOnnx(StorageType(port.value->dtype()))) continue;
      problems.push_back(
          {port.value->producer(),
           Error(ErrorKind::kUnsupported,
                 absl::StrCat("an input can't be of type ", NameOf(port.value->dtype())))});
    }
    for (const Node* node : needed) {
      const auto failure = failures_.find(node);
      if (failure == failures_.end()) continue;
      const auto matters = [&](const Value* output) {
        return output->index() >= failure->second.first_output && read.contains(output);
      };
      if (std::ranges::any_of(node->outputs(), matters)) {
        problems.push_back({node, failure->second.error});
      }
    }
    return problems;
  }

  void ReportWarnings(const std::vector<Node*>& needed) const {
    std::map<std::string, std::vector<std::string>> nodes_by_warning;
    for (const Node* node : needed) {
      const auto found = warnings_.find(node);
      if (found == warnings_.end()) continue;
      for (const std::string& warning : found->second)
        nodes_by_warning[warning].push_back(node->name);
    }
    for (const auto& [warning, nodes] : nodes_by_warning)
      log_.Warn(ListOf(nodes, 1), ": ", warning);
  }

  const Interface& interface_;
  int opset_;
  const Log& log_;
  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  Builder builder_;
  absl::flat_hash_map<const Value*, BoundPort> ports_;
  absl::flat_hash_map<const Value*, Value*> lowered_;
  // Source tensors at or below a failure.
  ValueSet doubtful_;
  absl::flat_hash_map<const Node*, Failure> failures_;
  absl::flat_hash_map<const Node*, std::vector<std::string>> warnings_;
};

}  // namespace

Lowered Lower(const Interface& interface, int opset, const Log& log,
              const std::vector<Node*>& also) {
  return Lowering(interface, opset, log).Run(also);
}

}  // namespace tf2onnx
