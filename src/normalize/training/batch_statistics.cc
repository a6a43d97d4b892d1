#include "normalize/training/batch_statistics.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "normalize/training/moving_averages.h"
#include "tf_ops/graph_edits.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

constexpr int kFewSteps = 6;

bool IsTrainingBatchNorm(const Node& node) {
  const bool* training = node.attributes.GetIf<bool>("is_training");
  return IsOneOf(node.op, {"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}) &&
         !node.defect && training != nullptr && *training;
}

bool IsEmptyConstant(const Value* value) {
  return value->constant() != nullptr && value->constant()->size() == 0;
}

// Keras 2 writes layer and instance norm as a training-mode batch norm of a reshaped tensor. These
// must stay as they are at inference.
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

// Whether the tensor goes into sqrt(variance + epsilon).
bool IsUsedAsVariance(const Value* value, int depth = kFewSteps) {
  return depth > 0 && std::ranges::any_of(value->uses(), [&](const Use& use) {
           const Node& user = *use.node;
           if (use.index == 0 && KeepsElements(user))
             return IsUsedAsVariance(user.output(), depth - 1);
           return IsOneOf(user.op, {"Add", "AddV2"}) &&
                  std::ranges::any_of(user.output()->uses(), [](const Use& root) {
                    return IsOneOf(root.node->op, {"Rsqrt", "Sqrt"});
                  });
         });
}

Value* Innermost(Value* value) {
  for (int step = 0;
       step < kFewSteps && KeepsElements(*value->producer()) && !value->producer()->defect;
       ++step) {
    value = value->producer()->input(0);
  }
  return value;
}

// Returns the `mean` in mean((x - mean)^2), or null. In TensorFlow 2.22, tf.nn.moments also
// subtracts a correction and clamps the result at 0.
const Value* CentreOfVariance(const Node& variance) {
  const Node* node = &variance;
  if (node->op == "Maximum" && !node->defect) {
    const Node* corrected = MadeBy(node->input(0), "Sub");
    if (corrected == nullptr || corrected->defect) return nullptr;
    node = corrected->input(0)->producer();
  }
  if (node->op != "Mean" || node->defect) return nullptr;
  const Node* difference = MadeBy(node->input(0), "SquaredDifference");
  if (const Node* square = MadeBy(node->input(0), "Square"); square != nullptr && !square->defect)
    difference = MadeBy(square->input(0), "Sub");
  return difference != nullptr && !difference->defect ? Innermost(difference->input(1)) : nullptr;
}

// A batch norm, its batch statistics, and the moving averages that track each.
struct BatchNorm {
  struct Statistic {
    Value* value = nullptr;
    std::vector<const MovingAverage*> averages;
  };
  Node* node;
  Statistic mean;
  Statistic variance;
};

class Finder {
 public:
  explicit Finder(Graph& graph) : averages_(FindMovingAverages(graph)) {
    NodeSet variances;
    for (const MovingAverage& average : averages_) {
      // A variable that stores the Mean of a statistic does not track the statistic itself.
      bool is_exact = true;
      for (Value* source : average.sources) {
        if (is_exact && Innermost(source) == source) followers_[source].push_back(&average);
        const Value* root = Innermost(source);
        if (VariableBehind(root) == nullptr && root->constant() == nullptr &&
            IsUsedAsVariance(source)) {
          variances.insert(root->producer());
          if (is_exact && root != source) followers_[root].push_back(&average);
          break;
        }
        is_exact = is_exact && source->producer()->op != "Mean";
      }
    }
    for (Node& node : graph.nodes()) {
      if (IsTrainingBatchNorm(node) && !IsLayerNorm(node)) {
        norms.push_back({&node, Followed(node.output(1)), Followed(node.output(2))});
      } else if (variances.contains(&node) || IsVarianceAroundFollowedMean(node)) {
        norms.push_back({&node, MeanAbove(node), Followed(node.output())});
      }
    }
  }

  std::vector<BatchNorm> norms;

 private:
  BatchNorm::Statistic Followed(Value* value) const {
    const auto found = followers_.find(value);
    return {value, found != followers_.end() ? found->second : std::vector<const MovingAverage*>()};
  }

  // For batch renormalization, where a variable tracks the mean but none tracks the variance.
  bool IsVarianceAroundFollowedMean(const Node& node) const {
    const Value* centre = CentreOfVariance(node);
    if (centre == nullptr) return false;
    return MadeBy(centre, "Mean") != nullptr && followers_.contains(centre) &&
           IsUsedAsVariance(node.output());
  }

  // Every formula for the variance uses the mean, so the nearest tracked input is the mean.
  BatchNorm::Statistic MeanAbove(const Node& variance) const {
    Values level = variance.inputs();
    for (int step = 0; step < kFewSteps; ++step) {
      Values next;
      for (Value* value : level) {
        if (followers_.contains(value) && value->constant() == nullptr &&
            VariableBehind(value) == nullptr)
          return Followed(value);
        const Values& inputs = value->producer()->inputs();
        if (inputs.size() <= 2) next.insert(next.end(), inputs.begin(), inputs.end());
      }
      level = std::move(next);
    }
    return {};
  }

  std::vector<MovingAverage> averages_;
  absl::flat_hash_map<const Value*, std::vector<const MovingAverage*>> followers_;
};

// Returns null unless exactly one variable tracks the statistic.
Node* MovingVariable(const BatchNorm::Statistic& statistic) {
  if (statistic.averages.empty()) return nullptr;
  Node* variable = statistic.averages[0]->variable;
  const auto same = [&](const MovingAverage* other) { return other->variable == variable; };
  return std::ranges::all_of(statistic.averages, same) ? variable : nullptr;
}

Value* Read(Graph& graph, Node& variable, DType dtype) {
  const DType own = VariableType(variable).dtype;
  Value* value = variable.output();
  if (variable.op == "VarHandleOp") {
    value = AddTypedOp(graph, "ReadVariableOp", variable.name + "/read", {value}, own);
    value->producer()->attributes = {{"dtype", own}};
  }
  if (own == dtype) return value;
  value = AddTypedOp(graph, "Cast", variable.name + "/cast", {value}, dtype);
  value->producer()->attributes = {{"SrcT", own}, {"DstT", dtype}, {"Truncate", false}};
  return value;
}

// Replaces a batch statistic by the variable, reshaped to the statistic's shape.
void Replace(Graph& graph, Value* statistic, Node& variable) {
  const std::string name = statistic->producer()->name;
  const DType dtype = statistic->dtype();
  Value* shape = AddTypedOp(graph, "Shape", name + "/shape", {}, DType::kInt32);
  shape->producer()->attributes = {{"T", dtype}, {"out_type", DType::kInt32}};
  statistic->ReplaceUsesWith(
      AddTypedOp(graph, "Reshape", name + "/moving", {Read(graph, variable, dtype), shape}, dtype));
  shape->producer()->SetInputs({statistic});
}

bool Rewrite(Graph& graph, const BatchNorm& norm) {
  Node& node = *norm.node;
  Node* mean = MovingVariable(norm.mean);
  Node* variance = MovingVariable(norm.variance);
  const bool is_decided = mean != nullptr && variance != nullptr && mean != variance;
  if (!IsTrainingBatchNorm(node)) {
    if (!is_decided) return false;
    Replace(graph, norm.mean.value, *mean);
    Replace(graph, norm.variance.value, *variance);
    return true;
  }
  if (is_decided) {
    node.SetInput(3, Read(graph, *mean, node.input(1)->dtype()));
    node.SetInput(4, Read(graph, *variance, node.input(1)->dtype()));
  } else if (const float* weight = node.attributes.GetIf<float>("exponential_avg_factor");
             weight == nullptr || *weight == 1) {
    return false;  // With another weight, the moving statistics are its inputs already.
  }
  node.attributes.Set("is_training", false);
  return true;
}

void DisableUpdates(const BatchNorm::Statistic& statistic) {
  for (const MovingAverage* average : statistic.averages) {
    for (Node* write : average->writes) {
      if (write->output_count() > 0) {
        TurnIntoIdentity(*write, write->input(0));
      } else {
        TurnIntoNoOp(*write);
      }
    }
  }
}

}  // namespace

std::vector<Node*> FindBatchStatistics(Graph& graph) {
  const Finder finder(graph);
  std::vector<Node*> nodes;
  nodes.reserve(finder.norms.size());
  for (const BatchNorm& norm : finder.norms) nodes.push_back(norm.node);
  return nodes;
}

void SeparateMovingStatistics(Graph& graph, const std::vector<Node*>& norms,
                              const Values& outputs) {
  for (Node* norm : norms) {
    if (!IsTrainingBatchNorm(*norm) || VariableBehind(norm->input(3)) == nullptr ||
        std::ranges::count(outputs, norm->output(1)) +
                std::ranges::count(outputs, norm->output(2)) >
            0) {
      continue;
    }
    Node* update = graph.AddNode(norm->op, norm->name + "/update", norm->inputs());
    update->attributes = norm->attributes;
    update->control_inputs = norm->control_inputs;
    for (const Value* output : norm->outputs()) update->AddOutput(output->type);
    const Tensor none = Tensor::FromDoubles(norm->input(3)->dtype(), {0}, {});
    Value* empty = AddConst(graph, norm->name + "/empty", none);
    for (const int64_t statistic : {1, 2}) {
      Supersede(norm->output(statistic), update->output(statistic));
      norm->SetInput(statistic + 2, empty);
    }
    norm->attributes.Set("exponential_avg_factor", 1.0F);
  }
}

void UseMovingStatistics(Graph& graph) {
  const Finder finder(graph);
  for (const BatchNorm& norm : finder.norms) {
    if (Rewrite(graph, norm)) {
      DisableUpdates(norm.mean);
      DisableUpdates(norm.variance);
      continue;
    }
    norm.node->defect =
        Error(ErrorKind::kUnsupported,
              "it uses batch statistics, and --inference-mode can't tell which variables are "
              "its moving ones; export the model with training=False");
  }
}

}  // namespace tf2onnx
