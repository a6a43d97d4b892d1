#include "pipeline/tensorflow_input.h"

#include "base/file_system.h"
#include "base/text.h"
#include "interface/patch.h"
#include "loader/tensorflow/checkpoint_files.h"
#include "loader/tensorflow/saved_model.h"
#include "normalize/calls/inline_calls.h"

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
  const int graphs = !source.path.empty() + !source.graphdef.empty() + !source.saved_model.empty();
  if (graphs > 1 || (graphs == 0 && source.checkpoint.empty())) {
    FailUsage("name one model: a bare path, or --graphdef, --checkpoint or --saved-model");
  }
  if (source.signature_def && source.concrete_function) {
    FailUsage("--signature_def and --concrete_function exclude each other");
  }
  if (!source.saved_model.empty()) RequireSavedModel(source.saved_model);
  LoadRequest request{source.path + source.graphdef + source.saved_model, source.checkpoint,
                      source.tag, source.concrete_function};
  if (graphs == 0) {
    if (!PathExists(source.checkpoint))
      FindCheckpointPrefix(source.checkpoint);  // Explains a wrong prefix.
    request.path = std::exchange(request.checkpoint, "");
  }
  return request;
}

TensorFlowModel Open(const LoadRequest& request, const Log& log, const GraphObserver& observe) {
  TensorFlowModel model = LoadModel(request);
  log.Detail("read ", Counted(std::ssize(model.graph->nodes()), "node"), " from ", model.path);
  if (model.calls_trace && !request.concrete_function) {
    log.Notice("there is no signature; using --concrete_function ",
               ShellQuoted(model.signatures[0].name), ", the trace for inference");
  }
  if (observe) observe(*model.graph);
  InlineCalls(*model.graph, *model.functions, observe);
  return model;
}

}  // namespace

TensorFlowModel OpenModel(const Source& source, const Log& log, const GraphObserver& observe) {
  return Open(LoadRequestOf(source), log, observe);
}

TensorFlowModel OpenGraphDef(std::string_view graph_def, const Source& source, const Log& log) {
  return Open({"", source.checkpoint, source.tag, source.concrete_function, graph_def}, log,
              nullptr);
}

NormalizeRequest RequestOf(const Source& source) {
  NormalizeRequest request;
  request.signature = source.signature_def;
  request.fixed_inputs = {source.constants, source.use_default, source.ignore_default};
  request.inference_mode = source.inference_mode;
  request.interface.inputs = source.inputs;
  request.interface.outputs = source.outputs;
  request.interface.batch = source.batch;
  request.interface.use_graph_names = source.use_graph_names;
  request.exposed_state = ChooseExposedState(source.expose_state, source.reset_state);
  return request;
}

Interface PatchAndNormalize(TensorFlowModel& model, const std::string& patch,
                            const NormalizeRequest& request, const Log& log) {
  const std::vector<std::string> patched = ApplyPatch(patch, *model.graph, log);
  Interface interface = Normalize(model, request, log);
  RequireOutputs(model, interface);
  if (!patched.empty()) WarnAboutIdlePatches(patched, interface.NeededNodes(), log);
  return interface;
}

std::string FormatName(ModelFormat format) {
  if (format == ModelFormat::kGraphDef) return "GraphDef";
  return format == ModelFormat::kCheckpoint ? "checkpoint" : "SavedModel";
}

void RequireOutputs(const TensorFlowModel& model, const Interface& interface) {
  if (!interface.outputs.empty()) return;
  if (model.format == ModelFormat::kSavedModel && model.signatures.empty()) {
    if (model.saved_functions.empty()) {
      FailUsage(model.path,
                " has no signature; export it again with one, as model.export(FOLDER) does");
    }
    FailUsage(model.path, " has no signature; choose a function:", model.trace_list.c_str());
  }
  FailUsage("found no likely outputs in ", model.path,
            interface.inputs.empty() ? "" : " that depend on --inputs",
            "; name them with --outputs ('inspect --nodes \"*\"' lists the nodes)");
}

}  // namespace tf2onnx
