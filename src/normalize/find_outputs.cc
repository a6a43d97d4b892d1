#include <algorithm>

#include "base/text.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "normalize/calls/inline_calls.h"
#include "normalize/passes.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/scopes.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

template <typename Predicate>
Values OutputsOfNodes(const Graph& graph, const Predicate& matches) {
  Values values;
  for (const Node& node : graph.nodes()) {
    if (!matches(node)) continue;
    for (Value* output : node.outputs()) values.push_back(output);
  }
  return values;
}

// The nodes that `sources` flow into without passing a node for which `stops` holds.
template <typename Predicate>
NodeSet Flood(Values sources, const Predicate& stops) {
  NodeSet reached;
  while (!sources.empty()) {
    const Value* value = sources.back();
    sources.pop_back();
    for (const Use& use : value->uses()) {
      if (stops(*use.node) || !reached.insert(use.node).second) continue;
      for (Value* output : use.node->outputs()) sources.push_back(output);
    }
  }
  return reached;
}

bool IsLayer(const Node& node) {
  if (node.op == "Mul")
    return std::ranges::any_of(node.inputs(),
                               [](const Value* input) { return VariableBehind(input) != nullptr; });
  return node.op.starts_with("Conv") || node.op.starts_with("Depthwise") ||
         node.op.find("MatMul") != std::string::npos || node.op.find("LSTM") != std::string::npos ||
         IsOneOf(node.op, {"Einsum", "ResourceGather"});
}

// TensorFlow 1 conditionals and loops have tensors that exist only as sources of control edges.
bool IsPivot(const Node& node) {
  const auto is_switched = [](const Node& each) {
    return each.op == "Identity" && MadeBy(each.optional_input(0), "Switch") != nullptr;
  };
  return IsOneOf(node.op, {"Switch", "Exit"}) || is_switched(node) ||
         (node.op == "Merge" && std::ranges::all_of(node.inputs(), [&](const Value* input) {
            return is_switched(*input->producer());
          }));
}

// tf.custom_gradient puts an IdentityN on its results, and leaves an unused Identity beside it.
bool IsCustomGradientLeftover(const Node& node) {
  const auto is_part = [](const Node& each) { return each.attributes.Has(kPartOfIdentityN); };
  return node.op == "Identity" && !node.defect && !is_part(node) &&
         std::ranges::any_of(node.input(0)->uses(),
                             [&](const Use& use) { return is_part(*use.node); });
}

bool IsCheckpointPath(Value* input) {
  return input->dtype() == DType::kString &&
         std::ranges::any_of(Flood({input}, IsBatchSource),
                             [](const Node* node) { return node->op.starts_with("Restore"); });
}

class OutputFinder {
 public:
  OutputFinder(const Graph& graph, Values inputs) : graph_(graph), inputs_(std::move(inputs)) {
    is_training_graph_ = std::ranges::any_of(graph.nodes(), IsOptimizerStep);
    const auto is_auxiliary = [&](const Node& node) {
      return IsHousekeeping(node) || (is_training_graph_ && (IsTrainingStep(node) || IsLoss(node)));
    };
    // A queue's or iterator's output counts as model data, whatever ops filled it.
    auxiliary_ = Flood(OutputsOfNodes(graph, is_auxiliary), IsBatchSource);
    for (const Node& node : graph.nodes()) {
      if (is_auxiliary(node) && !IsBatchSource(node)) auxiliary_.insert(&node);
    }
    if (inputs_.empty()) {
      for (Value* source : OutputsOfNodes(graph, IsInputSource)) {
        if (IsCheckpointPath(source)) {
          auxiliary_.merge(Flood({source}, IsBatchSource));
        } else {
          inputs_.push_back(source);
        }
      }
    }
    if (is_training_graph_) LeaveOutLabels();
    fed_ = Flood(inputs_, [&](const Node& node) { return auxiliary_.contains(&node); });
  }

  Values Find() const {
    Values found = LooseEnds([&](const Node& node) { return fed_.contains(&node); });
    if (is_training_graph_) found = Predictions(found);
    if (!found.empty() || !inputs_.empty()) return found;
    // A graph without inputs can only give what it computes from constants and defaults.
    return LooseEnds([&](const Node& node) {
      return !auxiliary_.contains(&node) && !node.inputs().empty() &&
             !IsOneOf(node.op, {"ReadVariableOp", "PlaceholderWithDefault"}) &&
             !IsVariable(*node.input(0)->producer());
    });
  }

 private:
  // An input is a label if it reaches no layer and is not added to a layer's result.
  void LeaveOutLabels() {
    const auto is_auxiliary = [&](const Node& node) { return auxiliary_.contains(&node); };
    after_layer_ = Flood(OutputsOfNodes(graph_, IsLayer), is_auxiliary);
    for (const Node* layer : Producers(OutputsOfNodes(graph_, IsLayer))) after_layer_.insert(layer);
    Values labels;
    Values features;
    for (Value* input : inputs_) {
      const NodeSet reached = Flood({input}, is_auxiliary);
      const bool is_feature =
          std::ranges::any_of(reached, [](auto* node) { return IsLayer(*node); }) ||
          std::ranges::any_of(input->uses(), [&](const Use& use) {
            return use.node->op.starts_with("Add") && after_layer_.contains(use.node);
          });
      (is_feature ? features : labels).push_back(input);
    }
    if (features.empty()) return;
    auxiliary_.merge(Flood(labels, IsBatchSource));
    inputs_ = features;
  }

  template <typename Predicate>
  Values LooseEnds(const Predicate& qualifies) const {
    // The outputs of a call or an IdentityN are separate nodes with one name. If one is used, the
    // others are no model outputs: a custom gradient, for example, keeps such spare tensors.
    absl::flat_hash_set<std::string_view> used;
    for (const Node& node : graph_.nodes()) {
      if (node.IsUsed() && !node.output()->name.empty()) used.insert(node.name);
    }
    Values ends;
    for (const Node& node : graph_.nodes()) {
      if (!qualifies(node) || node.IsUsed() || used.contains(node.name) || IsPivot(node) ||
          IsCustomGradientLeftover(node))
        continue;
      const bool has_spare_outputs = node.op.starts_with("FusedBatchNorm") || node.op == "Merge";
      for (Value* output : node.outputs()) {
        if (output->index() > 0 && has_spare_outputs) break;
        if (output->dtype() != DType::kResource && output->dtype() != DType::kVariant &&
            !output->name.empty()) {
          ends.push_back(output);
        }
      }
    }
    return ends;
  }

  // A training graph has accidental unused tensors, such as shapes left over from gradients. The
  // predictions are the other unused tensors or, if there are none, the last tensors before a loss.
  Values Predictions(Values candidates) const {
    const NodeSet carries_data = Flood(inputs_, [&](const Node& node) {
      return auxiliary_.contains(&node) || IsOneOf(node.op, {"Shape", "ShapeN", "Size", "Rank"});
    });
    const auto is_result = [&](const Value* value) {
      const Node* node = value->producer();
      return carries_data.contains(node) && (after_layer_.empty() || after_layer_.contains(node));
    };
    std::erase_if(candidates, std::not_fn(is_result));
    if (!candidates.empty()) return candidates;

    const auto scores = [&](const Use& use) {
      return auxiliary_.contains(use.node) && !IsTrainingStep(*use.node) &&
             !IsHousekeeping(*use.node);
    };
    for (const Node& node : graph_.nodes()) {
      if (!fed_.contains(&node) || node.output_count() == 0 ||
          std::ranges::none_of(node.output()->uses(), scores))
        continue;
      Value* value = node.output();
      // Losses and metrics reshape and cast what they are given.
      ValueSet passed;  // Ends a cycle.
      while (IsOneOf(value->producer()->op, {"Reshape", "Cast"}) && !value->producer()->defect &&
             passed.insert(value).second && is_result(value->producer()->input(0)))
        value = value->producer()->input(0);
      if (std::ranges::count(candidates, value) == 0) candidates.push_back(value);
    }
    std::erase_if(candidates, std::not_fn(is_result));
    ValueSet inner;
    for (const Node* node : Upstream(Producers(candidates), Edges::kData))
      inner.insert(node->inputs().begin(), node->inputs().end());
    std::erase_if(candidates, [&](const Value* value) { return inner.contains(value); });
    return candidates;
  }

  const Graph& graph_;
  Values inputs_;
  bool is_training_graph_ = false;
  NodeSet auxiliary_;
  NodeSet fed_;
  NodeSet after_layer_;
};

}  // namespace

Values FindOutputs(const Graph& graph, const Values& inputs) {
  Values outputs = OutputFinder(graph, inputs).Find();
  if (std::ranges::any_of(graph.nodes(), IsGate)) {
    const Scopes scopes(Upstream(Producers(outputs), Edges::kDataAndControl), {});
    std::erase_if(outputs, [&](const Value* output) { return scopes.Of(output) != nullptr; });
  }
  std::ranges::sort(outputs, NaturalLess, &Value::name);
  return outputs;
}

}  // namespace tf2onnx
