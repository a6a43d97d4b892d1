// TensorFlow as a row of the table of frameworks.

#include "absl/strings/str_split.h"
#include "ir/match.h"
#include "normalize/training/augmentation.h"
#include "pipeline/tensorflow_input.h"
#include "tf_ops/op_roles.h"
#include "verify/feature_plan.h"
#include "verify/frameworks.h"

namespace tf2onnx {
namespace {

// Finds what --inference-mode did by looking at the nodes before and after.
class TrainingNodes {
 public:
  explicit TrainingNodes(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      const bool* is_training = node.attributes.GetIf<bool>("is_training");
      if (IsVariable(node)) variables_.insert(&node);
      if (is_training != nullptr && *is_training) training_.insert(&node);
      if (IsOneOf(node.op, {"Add", "AddV2", "Div", "Mul", "RealDiv", "Select", "SelectV2"}))
        arithmetic_.insert(&node);
    }
  }

  void NoteChanges(Reference& reference) const {
    for (const Node* node : reference.interface.NeededNodes()) {
      if (training_.contains(node) && !node->attributes.Get<bool>("is_training")) {
        reference.batch_norms[node->name] = {Variable(*node, 3), Variable(*node, 4)};
      } else if ((arithmetic_.contains(node) || node->attributes.Has(kTurnedOffForInference)) &&
                 node->op == "Identity") {
        reference.dropouts[node->output()->name] = Named(node->input(0));
      } else if (node->op == "Reshape" && node->output()->name.empty() &&
                 node->name.ends_with("/moving")) {
        reference.statistics[node->input(1)->producer()->input(0)->name] = Variable(*node, 0);
      }
    }
    for (const Node& node : reference.model->graph->nodes()) {
      if (node.op == "Const" && node.attributes.Has(kTurnedOffForInference))
        reference.constants[node.output()->name] = *node.output()->constant();
    }
  }

 private:
  static std::string Named(const Value* value) {
    while (value->name.empty()) value = value->producer()->input(0);
    return value->name;
  }

  std::string Variable(const Node& reader, int64_t input) const {
    const Node* node = reader.input(input)->producer();
    while (!variables_.contains(node) && !node->inputs().empty()) node = node->input(0)->producer();
    // In a frozen graph it is a constant.
    return node->name;
  }

  NodeSet variables_;
  NodeSet training_;
  NodeSet arithmetic_;
};

void WatchNormalizing(const std::function<void()>& prepare, const Log& log, Reference& reference) {
  auto& model = dynamic_cast<TensorFlowModel&>(*reference.model);
  if (!model.calls_trace) reference.arguments.reset();
  reference.variables = BindVariables(model, Log());
  const TrainingNodes training(*model.graph);
  prepare();
  if (!reference.source.inference_mode || reference.interface.outputs.empty()) return;
  training.NoteChanges(reference);
  log.Notice("TensorFlow gets the changes of --inference-mode too, so they are not checked");
}

Json DescribeTensorFlow(const Reference& reference, Json constants) {
  const auto& model = dynamic_cast<const TensorFlowModel&>(*reference.model);
  std::vector<std::string> tags;
  if (!model.tag_sets.empty()) tags = absl::StrSplit(model.tag_sets[0], ',', absl::SkipEmpty());
  std::map<std::string, std::vector<std::string>> variables;
  for (const auto& [name, stored] : reference.variables) {
    if (!stored.key.empty()) variables[name] = {stored.key, stored.slice};
  }
  std::vector<std::string> writes;
  for (const Port& output : reference.interface.outputs) {
    if (output.is_state && reference.interface.ends_inside_call)
      writes.push_back(output.last_write);
  }
  return {{"format", model.format_name},
          {"tags", tags},
          {"signature", reference.signature},
          {"arguments", OrNull(reference.arguments)},
          {"constants", std::move(constants)},
          {"variables", variables},
          {"writes", writes},
          {"batch_norms", reference.batch_norms},
          {"statistics", reference.statistics},
          {"dropouts", reference.dropouts},
          {"unfed_features", UnfedFeaturesJson(*model.graph, reference.interface)}};
}

void AddVariable(const Reference& reference, const PairedValue& value, Json& origin) {
  const Interface& interface = reference.interface;
  for (const auto& [input, output] : interface.State()) {
    if (value.port == &interface.inputs[input] || value.port == &interface.outputs[output])
      origin["variable"] = interface.inputs[input].value->producer()->name;
  }
}

const Signature* TensorFlowSignature(const SourceModel& model, const Source& source) {
  return ChooseSignature(dynamic_cast<const TensorFlowModel&>(model), {source.signature_def});
}

std::string CheckpointOf(const Reference& reference) {
  const auto& model = dynamic_cast<const TensorFlowModel&>(*reference.model);
  return model.checkpoint ? model.checkpoint_prefix : "";
}

}  // namespace

constexpr Framework kTensorFlowFramework = {
    .name = "TensorFlow",
    .runs =
        [](const SourceModel& model) {
          return dynamic_cast<const TensorFlowModel*>(&model) != nullptr;
        },
    .choose_signature = TensorFlowSignature,
    .watch = WatchNormalizing,
    .describe = DescribeTensorFlow,
    .add_origin = AddVariable,
    .weights_of = CheckpointOf};

}  // namespace tf2onnx
