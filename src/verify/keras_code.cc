#include "verify/keras_code.h"

#include <algorithm>

#include "base/file_system.h"
#include "loader/keras/keras_model.h"
#include "pipeline/convert_command.h"
#include "pipeline/tensorflow_input.h"
#include "verify/keras_plan.h"
#include "verify/plan.h"

namespace tf2onnx {
namespace {

constexpr const char* kTraceFolder = "traced";

// A signature is sorted by its keys, and Keras has an order of its own.
void SortAs(const Json& keys, std::vector<Signature::Entry>& entries) {
  std::ranges::stable_sort(entries, {}, [&](const Signature::Entry& entry) {
    return std::find(keys.begin(), keys.end(), entry.key) - keys.begin();
  });
}

void DescribeTrace(SourceModel& model, const Source& source, Inspection& inspection) {
  DescribeTensorFlowModel(model, source, inspection);
  inspection.format = "Keras, traced by TensorFlow";
  inspection.tag_sets.clear();
  inspection.concrete_functions.clear();
  inspection.signatures.clear();
  inspection.signature.clear();
}

std::string CommandForTrace(const Source& source, const SourceModel& /*model*/,
                            const Inspection& /*inspection*/, const Refusal& refusal) {
  return ConvertCommand(source, "--keras", {"--weights", source.weights}, refusal);
}

}  // namespace

SourceReader::SourceReader(const Source& source, const Emitter* emitter, const std::string& python,
                           Log log)
    : log_(std::move(log)), format_(FormatOf(source, emitter)) {
  if (!source.run_keras_code || format_.loader != &kKerasLoader) return;
  const LoadRequest request = format_.request_for(source);
  if (IsPipeOrDevice(request.path) || IsPipeOrDevice(request.weights))
    FailUsage("--run-keras-code reads the model twice, so it needs a file and not a pipe");
  const KerasFiles files = OpenKerasFiles(request);
  if (HoldsPythonCode(files)) Trace(files, source, python);
}

void SourceReader::Trace(const KerasFiles& files, const Source& source, const std::string& python) {
  log_.Notice(files.path, " holds Python code, so Keras loads it and TensorFlow traces it");
  log_.Progress("tracing");
  const PythonSide& side = python_.emplace(python, log_);
  side.Write("plan.json", Dump(KerasSourceJson(files.path, files.version)));
  std::vector<std::string> arguments = {"--plan=" + side.PathOf("plan.json"),
                                        "--trace=" + side.PathOf(kTraceFolder),
                                        "--graph=" + files.files.at(0)};
  if (const std::string weights = KerasWeightsAmong(files.files, source.weights); !weights.empty())
    arguments.push_back("--checkpoint=" + weights);
  const Json ports = ParseAnswer(side.Ask(arguments, kTracing), log_);

  load_trace_ = [this, files, ports] { return LoadTrace(files, ports); };
  format_ = kTensorFlowInput;
  format_.load_instead = &load_trace_;
  format_.describe = DescribeTrace;
  format_.command_for = CommandForTrace;
}

std::unique_ptr<SourceModel> SourceReader::LoadTrace(const KerasFiles& files,
                                                     const Json& ports) const {
  std::unique_ptr<SourceModel> model = kTensorFlowLoader.load({python_->PathOf(kTraceFolder)});
  model->path = files.path;
  model->name = files.name;
  model->files.insert(model->files.end(), files.files.begin(), files.files.end());
  for (Signature& signature : model->signatures) {
    SortAs(ports.at("inputs"), signature.inputs);
    SortAs(ports.at("outputs"), signature.outputs);
  }
  return model;
}

}  // namespace tf2onnx
