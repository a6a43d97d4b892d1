#include "pipeline/tensorflow_input.h"

#include <array>

#include "base/file_system.h"
#include "base/text.h"
#include "loader/tensorflow/checkpoint_files.h"
#include "loader/tensorflow/saved_model.h"
#include "loader/tfjs/tfjs_model.h"
#include "normalize/calls/attach_computations.h"
#include "normalize/calls/drop_other_calls.h"
#include "normalize/calls/inline_calls.h"
#include "pipeline/advice.h"
#include "pipeline/frozen_graph.h"

namespace tf2onnx {
namespace {

// Estimators and TensorFlow Serving keep each export in a numbered folder.
void RequireSavedModel(const std::string& path) {
  if (!IsFolder(path) || FindSavedModelFile(path)) return;
  std::vector<std::string> inside;
  for (const std::string& name : ListFolder(path)) {
    if (FindSavedModelFile(JoinPath(path, name))) inside.push_back(JoinPath(path, name));
  }
  FailInvalid("the folder ", path, " has no saved_model.pb; ",
              inside.empty() ? "for a training folder, use --checkpoint"
                             : "did you mean " + ListOf(inside) + "?");
}

LoadRequest LoadRequestOf(const Source& source) {
  const bool is_checkpoint = ModelPathsOf(source).empty() && !source.checkpoint.empty();
  const std::string path = is_checkpoint ? "" : ModelPathOf(source);
  RequireOnlyFlags(source, "a TensorFlow model",
                   {"--checkpoint", "--tag", "--signature_def", "--concrete_function",
                    "--use-graph-names", "--constant", "--use_default", "--ignore_default",
                    "--inference-mode", "--expose-state", "--reset-state", "--features-as-inputs"});
  if (source.signature_def && source.concrete_function) {
    FailUsage("--signature_def and --concrete_function exclude each other");
  }
  if (!source.saved_model.empty()) RequireSavedModel(source.saved_model);
  LoadRequest request{path, source.checkpoint, source.tag, source.concrete_function};
  if (is_checkpoint) {
    if (!PathExists(source.checkpoint))
      FindCheckpointPrefix(source.checkpoint);  // Explains a wrong prefix.
    request.path = std::exchange(request.checkpoint, "");
  }
  return request;
}

LoadRequest TfjsRequestOf(const Source& source) {
  RequireOnlyFlags(
      source, "a TensorFlow.js model",
      {"--signature_def", "--use-graph-names", "--constant", "--use_default", "--ignore_default",
       "--inference-mode", "--expose-state", "--reset-state", "--features-as-inputs"});
  return {ModelPathOf(source)};
}

void InlineModel(SourceModel& source_model, const Source& source, const Log& log,
                 const GraphObserver& observe) {
  auto& model = dynamic_cast<TensorFlowModel&>(source_model);
  if (model.calls_trace && !source.concrete_function) {
    log.Notice("there is no signature; using --concrete_function ",
               ShellQuoted(model.signatures[0].name), ", the trace for inference");
  }
  // A name in a flag may lie in any call.
  if (!observe && source.inputs.empty() && source.outputs.empty() && source.patch.empty()) {
    if (const Signature* signature = ChooseSignature(model, {.signature = source.signature_def}))
      DropOtherCalls(model, *signature);
  }
  InlineCalls(*model.graph, *model.functions, observe);
  AttachComputations(*model.graph, *model.functions);
}

Interface NormalizeModel(SourceModel& model, const Source& source, const InterfaceRequest& ports,
                         const Log& log) {
  return Normalize(dynamic_cast<TensorFlowModel&>(model), NormalizeRequestOf(source, ports), log);
}

constexpr std::array kEmittersFromTensorFlow = {&kOnnxEmitter};

}  // namespace

constexpr InputFormat kTensorFlowInput = {.loader = &kTensorFlowLoader,
                                          .request_for = LoadRequestOf,
                                          .expand = InlineModel,
                                          .prepare = NormalizeModel,
                                          .emitters = kEmittersFromTensorFlow,
                                          .verb = "converted",
                                          .advise = AdviceOnUnsupported,
                                          .count = CountTensorFlowNodes,
                                          .describe = DescribeTensorFlowModel,
                                          .command_for = ConvertCommandFor,
                                          .freeze = WriteFrozenGraph};

constexpr InputFormat kTfjsInput = [] {
  InputFormat format = kTensorFlowInput;
  format.loader = &kTfjsLoader;
  format.named_by = &Source::tfjs;
  format.request_for = TfjsRequestOf;
  return format;
}();

NormalizeRequest NormalizeRequestOf(const Source& source, const InterfaceRequest& ports) {
  return {.signature = source.signature_def,
          .fixed_inputs = {source.constants, source.use_default, source.ignore_default},
          .inference_mode = source.inference_mode,
          .interface = ports,
          .exposed_state = ChooseExposedState(source.expose_state, source.reset_state),
          .features_as_inputs = source.features_as_inputs};
}

}  // namespace tf2onnx
