#include "normalize/normalize.h"

#include <algorithm>

#include "interface/feature_inputs.h"
#include "normalize/calls/inline_calls.h"
#include "normalize/control_flow/passes.h"
#include "normalize/passes.h"
#include "normalize/state/freeze_variables.h"
#include "normalize/state/variable_keys.h"
#include "normalize/training/augmentation.h"
#include "normalize/training/batch_statistics.h"
#include "normalize/training/dropout.h"
#include "normalize/training/training_warnings.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

// Nothing else looks at the node of an input. A shape in --inputs replaces one that is past a
// limit.
void RequireSoundDeclaration(const Port& input) {
  const Node& node = *input.value->producer();
  if (!node.op.starts_with("Placeholder") || !node.defect || input.spec.sizes) return;
  Fail(node.defect->kind(), "the input ", input.spec.name, " is invalid: ", node.defect->what());
}

// Removes those that drop nothing, as with keep_prob=1, and returns the random ops of the others.
std::vector<Node*> RemoveIdleDropouts(Graph& graph, const Interface& interface) {
  std::vector<Node*> masks;
  const ValueSet inputs = interface.Cut();
  for (const Dropout& dropout : FindDropouts(graph, inputs)) {
    if (dropout.result == nullptr) continue;
    if (dropout.rate == 0) {
      RemoveDropout(dropout);
    } else {
      masks.push_back(dropout.random);
    }
  }
  return masks;
}

}  // namespace

const Signature* ChooseSignature(const TensorFlowModel& model, const NormalizeRequest& request) {
  const bool goes_by_signatures =
      model.format == ModelFormat::kSavedModel || model.format == ModelFormat::kTfjs;
  if (!request.signature && (!goes_by_signatures || model.signatures.empty())) return nullptr;
  return &model.SignatureNamed(request.signature);
}

Interface Normalize(TensorFlowModel& model, const NormalizeRequest& request, const Log& log) {
  Graph& graph = *model.graph;
  const Signature* signature = ChooseSignature(model, request);
  const bool has_variables = std::ranges::any_of(graph.nodes(), IsVariable);
  const VariableKeys keys = has_variables ? BindVariables(model, log) : VariableKeys();
  const FixedInputs fixed = FixInputs(graph, signature, request.fixed_inputs);
  InterfaceRequest tensors = request.interface;
  if (request.features_as_inputs)
    tensors.inputs = InputsOtherThanFeatures(tensors.inputs, graph, signature);
  Interface interface = SelectInterface(graph, signature, fixed, FindOutputs, tensors, log);
  if (interface.outputs.empty()) return interface;
  std::optional<FeatureInputs> features;
  if (request.features_as_inputs)
    features.emplace(graph, interface, request.interface.inputs, tensors.inputs, log);
  if (has_variables && request.exposed_state != ExposedState::kNone)
    interface.calls = CallsAround(graph, Producers(interface.OutputValues()));

  UpgradeOlderArrays(graph);
  UnwrapOptionals(graph);
  HoistLoopInvariants(graph, interface);
  TakeConstantBranches(graph, interface);
  FreezeTables(model, interface);
  ExpandFusedOps(graph);
  SplitGeneratorDraws(graph);
  std::vector<Node*> batch_statistics;
  if (request.inference_mode) {
    TurnOffAugmentation(graph, interface, log);
    TakeConstantBranches(graph, interface);
    UseMovingStatistics(graph);
    std::ranges::for_each(FindDropouts(graph, interface.Cut()), RemoveDropout);
  } else {
    batch_statistics = FindBatchStatistics(graph);
    SeparateMovingStatistics(graph, batch_statistics, interface.OutputValues());
    WarnAboutAugmentation(FindAugmentation(interface), log);
  }
  const std::vector<Node*> masks = RemoveIdleDropouts(graph, interface);
  FreezeVariables(model, keys, interface, request.exposed_state, log);
  // A switch may have been a variable.
  if (has_variables) TakeConstantBranches(graph, interface);
  SettleInputs(interface, signature, request.interface, log);
  if (features) features->Check(interface, log);
  std::ranges::for_each(interface.inputs, RequireSoundDeclaration);
  WarnAboutTrainingMode(batch_statistics, masks, interface, log);
  if (request.inference_mode) RefuseRemainingNoise(interface);
  return interface;
}

}  // namespace tf2onnx
