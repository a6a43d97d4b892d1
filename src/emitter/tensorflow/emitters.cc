#include "emitter/tensorflow/emitters.h"

#include "absl/strings/strip.h"
#include "base/file_system.h"
#include "emitter/tensorflow/saved_model_folder.h"
#include "emitter/tensorflow/tensorflow_writer.h"
#include "legalize/tensorflow/legalize.h"

namespace tf2onnx {
namespace {

void NoteTensorName(const std::string& name, const std::string& tensor, const char* remark,
                    const Log& log) {
  if (tensor != name && absl::StripSuffix(tensor, ":0") != name)
    log.Notice("TensorFlow can't call a tensor '", name, "', so it is ", tensor, remark);
}

// Its user knows the ports by the signature's keys.
Written WriteAsSavedModel(Graph& graph, const Interface& interface, const WriteRequest& request,
                          const Log& log) {
  constexpr const char* kRemark = "; the signature keeps the name";
  log.Progress("writing");
  SavedModelFolder folder(request.path);
  const ExportedModel exported = WriteSavedModel(graph, request.external_data, folder, log);
  folder.Commit();
  Written written = exported.Describe(graph, interface);
  for (size_t i = 0; i < written.inputs.size(); ++i) {
    const std::string& key = exported.input_keys[i];
    const std::string name = std::exchange(written.inputs[i].name, key);
    if (key == name) {
      NoteTensorName(name, exported.inputs[i], kRemark, log);
    } else {
      log.Warn("TensorFlow can't load a signature with the input '", name, "', so its key is '",
               key, "'");
    }
  }
  for (size_t i = 0; i < written.outputs.size(); ++i)
    NoteTensorName(written.outputs[i].name, exported.outputs[i], kRemark, log);
  return written;
}

// Its user knows the ports by their tensors.
Written WriteAsGraphDef(Graph& graph, const Interface& interface, const WriteRequest& request,
                        const Log& log) {
  log.Progress("writing");
  AtomicFile file(request.path.empty() ? kNullDevice : request.path);
  const ExportedModel exported = WriteLabelledGraphDef(graph, file, log);
  file.Commit();
  Written written = exported.Describe(graph, interface);
  const auto rename = [&](std::vector<Declaration>& ports,
                          const std::vector<std::string>& tensors) {
    for (size_t i = 0; i < ports.size(); ++i)
      NoteTensorName(std::exchange(ports[i].name, tensors[i]), tensors[i], "", log);
  };
  rename(written.inputs, exported.inputs);
  rename(written.outputs, exported.outputs);
  return written;
}

}  // namespace

constexpr Emitter kSavedModelEmitter = {.name = "SavedModel",
                                        .ending = "_saved_model",
                                        .file_in_folder = "saved_model.pb",
                                        .runtime = Runtime::kTensorFlow,
                                        .passes = PassesForTensorFlow,
                                        .legalize = LegalizeForTensorFlow,
                                        .write = WriteAsSavedModel};

constexpr Emitter kGraphDefEmitter = {.name = "GraphDef",
                                      .ending = ".pb",
                                      .content = Content::kGraphDef,
                                      .runtime = Runtime::kTensorFlow,
                                      .passes = PassesForTensorFlow,
                                      .legalize = LegalizeForTensorFlow,
                                      .write = WriteAsGraphDef};

}  // namespace tf2onnx
