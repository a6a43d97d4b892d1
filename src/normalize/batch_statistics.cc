#include "normalize/batch_statistics.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "normalize/graph_edits.h"
#include "normalize/variable_keys.h"

namespace tf2onnx {
namespace {

bool IsTrainingBatchNorm(const Node& node) {
  const bool* training = node.attributes.GetIf<bool>("is_training");
  return IsOneOf(node.op, {"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}) &&
         !node.defect && training != nullptr && *training;
}

bool IsEmptyConstant(const Value* value) {
  return value->constant() != nullptr && value->constant()->size() == 0;
}

// Keras 2 spells layer and instance norm as a training-mode batch norm of a reshaped tensor. That
// is the same at inference.
bool IsLayerNorm(const Node& node) {
  const auto is_filled = [](const Value* value) {
    return MadeBy(value, "Fill") != nullptr || value->constant() != nullptr;
  };
  return MadeBy(node.input(0), "Reshape") != nullptr && is_filled(node.input(1)) &&
         is_filled(node.input(2)) && IsEmptyConstant(node.input(3)) &&
         node.output(1)->uses().empty() &&
         std::ranges::all_of(node.output()->uses(), [](const Use& use) {
           return use.node->op == "Reshape" || use.node->op.ends_with("Like");
         });
}

// A write that moves a variable towards a statistic of the batch.
struct Update {
  Node* write;
  Node* variable;
  // Whether the statistic loses its reduced axes on the way to the variable.
  bool squeezes = false;
};
using Updates = absl::flat_hash_map<const Value*, std::vector<Update>>;

void AddUpdate(Node& write, Updates& updates) {
  constexpr size_t kLongestFormula = 64;
  Update update{&write, VariableBehind(write.input(0))};
  if (update.variable == nullptr) return;
  Values statistics;
  bool reads_itself = false;
  ValueSet seen;
  for (Values pending = {write.input(1)}; !pending.empty() && seen.size() < kLongestFormula;) {
    Value* value = pending.back();
    pending.pop_back();
    const Node& node = *value->producer();
    if (!seen.insert(value).second || node.defect) continue;
    if (VariableBehind(value) == update.variable) {
      reads_itself = true;
    } else if (node.op == "Mean" || (IsTrainingBatchNorm(node) && value->index() > 0)) {
      statistics.push_back(value);
    } else if (IsOneOf(node.op, {"Add", "AddV2", "Sub", "Mul", "Merge"})) {
      pending.insert(pending.end(), node.inputs().begin(), node.inputs().end());
    } else if (IsOneOf(node.op,
                       {"Identity", "Cast", "Squeeze", "Reshape", "Switch", "StopGradient"})) {
      update.squeezes = update.squeezes || node.op == "Squeeze" || node.op == "Reshape";
      pending.push_back(node.input(0));
    }
  }
  if (statistics.size() != 1) return;
  // A moving average of a scalar follows a loss or a metric.
  const Shape shape = VariableType(*update.variable).shape;
  if (statistics[0]->producer()->op == "Mean" && (!reads_itself || !shape || shape->empty()))
    return;
  updates[statistics[0]].push_back(update);
}

Updates FindUpdates(Graph& graph) {
  Updates updates;
  for (Node& node : graph.nodes()) {
    if (node.op.starts_with("Assign") && node.inputs().size() == 2 && !node.defect)
      AddUpdate(node, updates);
  }
  return updates;
}

std::vector<Node*> StatisticNodes(Graph& graph, const Updates& updates) {
  std::vector<Node*> nodes;
  for (Node& node : graph.nodes()) {
    if (IsTrainingBatchNorm(node) ? !IsLayerNorm(node)
                                  : node.op == "Mean" && updates.contains(node.output())) {
      nodes.push_back(&node);
    }
  }
  return nodes;
}

class Rewriter {
 public:
  explicit Rewriter(Graph& graph) : graph_(graph), updates_(FindUpdates(graph)) {}

  void Run() {
    for (Node* node : StatisticNodes(graph_, updates_)) {
      if (node->op == "Mean" ? RewriteMean(*node) : RewriteFused(*node)) continue;
      node->defect =
          Error(ErrorKind::kUnsupported,
                "it uses batch statistics, and --inference-mode can't tell which variables are "
                "its moving ones; export the model with training=False");
    }
    for (const auto& [statistic, updates] : updates_) {
      for (const Update& update : updates) Disable(*update.write);
    }
  }

 private:
  // Null unless exactly one variable follows the statistic.
  const Update* UpdateOf(const Value* statistic) const {
    const auto found = updates_.find(statistic);
    if (found == updates_.end()) return nullptr;
    const Update& first = found->second[0];
    const auto same = [&](const Update& other) { return other.variable == first.variable; };
    return std::ranges::all_of(found->second, same) ? &first : nullptr;
  }

  Value* Read(Node& variable, DType dtype) {
    const DType own = VariableType(variable).dtype;
    Value* value = variable.output();
    if (variable.op == "VarHandleOp") {
      value = AddTypedOp(graph_, "ReadVariableOp", variable.name + "/read", {value}, own);
      value->producer()->attributes = {{"dtype", own}};
    }
    if (own == dtype) return value;
    value = AddTypedOp(graph_, "Cast", variable.name + "/cast", {value}, dtype);
    value->producer()->attributes = {{"SrcT", own}, {"DstT", dtype}, {"Truncate", false}};
    return value;
  }

  bool RewriteFused(Node& node) {
    const Update* mean = UpdateOf(node.output(1));
    const Update* variance = UpdateOf(node.output(2));
    if (mean != nullptr && variance != nullptr) {
      node.SetInput(3, Read(*mean->variable, node.input(1)->dtype()));
      node.SetInput(4, Read(*variance->variable, node.input(1)->dtype()));
    } else if (const float* weight = node.attributes.GetIf<float>("exponential_avg_factor");
               weight == nullptr || *weight == 1) {
      return false;  // With another weight, the moving statistics are its inputs already.
    }
    node.attributes.Set("is_training", false);
    return true;
  }

  bool RewriteMean(Node& node) {
    const Update* update = UpdateOf(node.output());
    std::optional<Ints> axes = ConstantInts(node.input(1));
    if (update == nullptr || !axes || std::ranges::any_of(*axes, [](int64_t a) { return a < 0; }))
      return false;
    const DType dtype = node.output()->dtype();
    Value* value = Read(*update->variable, dtype);
    const bool* keeps = node.attributes.GetIf<bool>("keep_dims");
    if (keeps == nullptr || !*keeps || !update->squeezes) axes->clear();
    std::ranges::sort(*axes);
    for (const int64_t axis : *axes) {
      Value* position =
          AddConst(graph_, node.name + "/axis", Tensor::FromInts(DType::kInt32, {}, {axis}));
      value = AddTypedOp(graph_, "ExpandDims", node.name + "/expand", {value, position}, dtype);
    }
    TurnIntoIdentity(node, value);
    return true;
  }

  static void Disable(Node& write) {
    if (write.output_count() > 0) {
      TurnIntoIdentity(write, write.input(0));
    } else {
      TurnIntoNoOp(write);
    }
  }

  Graph& graph_;
  Updates updates_;
};

}  // namespace

std::vector<Node*> FindBatchStatistics(Graph& graph) {
  return StatisticNodes(graph, FindUpdates(graph));
}

void UseMovingStatistics(Graph& graph) { Rewriter(graph).Run(); }

}  // namespace tf2onnx
