// Keras files and TensorFlow.js layers models as rows of the table of formats.

#include "emitter/onnx/writer.h"
#include "interface/state_ports.h"
#include "keras_ops/call_record.h"
#include "loader/keras/keras_model.h"
#include "loader/keras/layer_tree.h"
#include "loader/tfjs/tfjs_layers.h"
#include "pipeline/advice.h"
#include "pipeline/convert_command.h"
#include "pipeline/formats.h"
#include "pipeline/frozen_graph.h"
#include "pipeline/open_model.h"
#include "pipeline/tensorflow_input.h"

namespace tf2onnx {
namespace {

LoadRequest KerasRequestOf(const Source& source) {
  RequireOnlyFlags(source, "a Keras model",
                   {"--use-graph-names", "--constant", "--inference-mode", "--expose-state",
                    "--reset-state", "--weights", "--run-keras-code"});
  return {.path = ModelPathOf(source),
          .weights = source.weights,
          .inference_mode = source.inference_mode};
}

// A cut needs the types between the layers.
void FindTypes(KerasModel& model) {
  const Interface whole =
      SelectInterface(*model.graph, model.signatures.data(), {}, nullptr, {}, Log());
  const Lowered lowered = LowerAt(kNewestOpset, whole, {.emitter = &kOnnxEmitter});
  for (Node& node : model.graph->nodes()) {
    for (Value* value : node.outputs()) {
      if (value->dtype() != DType::kUnknown) continue;
      value->type = lowered.TypeOf(*value);
      if (const auto stated = model.stated_types.find(value);
          value->dtype() == DType::kUnknown && stated != model.stated_types.end())
        value->type = stated->second;
      if (value->has_rank()) std::ranges::replace_if(*value->type.shape, &Dim::is_symbolic, Dim());
    }
  }
}

Interface ChooseKerasPart(SourceModel& source_model, const Source& source,
                          const InterfaceRequest& ports, const Log& log) {
  auto& model = dynamic_cast<KerasModel&>(source_model);
  const NormalizeRequest request = NormalizeRequestOf(source, ports);
  const Signature* signature = model.signatures.data();
  FindTypes(model);
  const FixedInputs fixed = FixInputs(*model.graph, signature, request.fixed_inputs);
  Interface interface = SelectInterface(*model.graph, signature, fixed, nullptr, ports, log);
  // Past a layer that can't be converted, this is the best guess.
  for (const Port& input : interface.inputs) {
    if (input.value->dtype() == DType::kUnknown) input.value->type.dtype = DType::kFloat32;
  }
  if (request.exposed_state != ExposedState::kNone) {
    const ValueSet needed = interface.NeededValues();
    for (const KerasState& state : model.states) {
      if (needed.contains(state.first))
        AddStatePorts(interface, state.name, state.first, state.last);
    }
  }
  ExplainState(interface, log);
  SettleInputs(interface, signature, ports, log);
  return interface;
}

std::string AdviceOnKeras(const Refusal& refusal) {
  const bool has_code = std::ranges::any_of(refusal.problems, IsAboutPythonCode, &Problem::error);
  std::string cuts = AdviceOnCuts(refusal);
  // Past a layer that is not converted, an older file tells no shape to try a cut with.
  if (cuts.empty())
    cuts =
        "\nTo convert only what follows a layer, give its result's shape: --inputs NAME[SIZE,...]";
  return absl::StrCat(has_code ? kWaysAroundPythonCode : "", AdviceOnFlags(refusal), cuts);
}

void CountLayers(const Graph& graph, Inspection& inspection) {
  CountNodesExcept({"InputLayer", kKerasState, kModelResults}, graph, inspection);
}

constexpr std::array kEmittersFromKeras = {&kOnnxEmitter};

template <bool kIsTfjs>
std::string KerasCommandFor(const Source& source, const SourceModel& /*model*/,
                            const Inspection& /*inspection*/, const Refusal& refusal) {
  return ConvertCommand(source, kIsTfjs ? "--tfjs" : "--keras", {"--weights", source.weights},
                        refusal);
}

template <bool kIsTfjs>
constexpr InputFormat kRowForKeras = {.loader = kIsTfjs ? &kTfjsLayersLoader : &kKerasLoader,
                                      .named_by = kIsTfjs ? nullptr : &Source::keras,
                                      .request_for = KerasRequestOf,
                                      .expand = ObserveRegions,
                                      .prepare = ChooseKerasPart,
                                      .emitters = kEmittersFromKeras,
                                      .verb = "converted",
                                      .advise = AdviceOnKeras,
                                      .count = CountLayers,
                                      .command_for = KerasCommandFor<kIsTfjs>,
                                      .freeze = ExportFrozenGraph};

}  // namespace

constexpr InputFormat kKerasInput = kRowForKeras<false>;
constexpr InputFormat kTfjsLayersInput = kRowForKeras<true>;

}  // namespace tf2onnx
