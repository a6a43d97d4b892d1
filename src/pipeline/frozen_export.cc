// A frozen graph of a model whose ops are not TensorFlow's. It goes through a temporary ONNX file,
// since only that format's handlers turn ops such as LSTM into ones that TensorFlow has.

#include "absl/strings/strip.h"
#include "base/printable.h"
#include "base/process.h"
#include "emitter/tensorflow/emitters.h"
#include "emitter/tensorflow/tensorflow_writer.h"
#include "pipeline/causes.h"
#include "pipeline/diagnosis.h"
#include "pipeline/frozen_graph.h"
#include "pipeline/open_model.h"
#include "pipeline/report.h"

namespace tf2onnx {
namespace {

// The flags that rename and transpose ports are for the ONNX model alone.
Interface WithSourcePorts(Interface interface) {
  for (auto* ports : {&interface.inputs, &interface.outputs}) {
    for (Port& port : *ports) {
      port.layout = Layout::kAsInSource;
      port.written_name = absl::StripSuffix(port.spec.name, ":0");
    }
  }
  return interface;
}

void WriteAsOnnx(const SourceModel& model, const Interface& interface, const std::string& path) {
  Translation translation = Translate(interface, kDefaultOpset, {});
  if (AreAboutOpset(translation.problems)) {
    if (std::optional<Translation> other = TranslateAtLowest(interface, kDefaultOpset + 1, {}))
      translation = *std::move(other);
  }
  if (!translation.ok()) {
    throw Diagnose(model.path + " can't be frozen.", kTensorFlowInput,
                   {interface, translation.problems, {}});
  }
  kOnnxEmitter.write(*translation.graph, interface,
                     {.path = path, .output = path, .opset = translation.opset}, Log());
}

[[noreturn]] void FailWithoutKernels(const SourceModel& model, const Problems& problems) {
  std::string lines;
  for (const UnsupportedOp& each : UnsupportedOps(problems))
    absl::StrAppend(&lines, "\n  ", each.node, " (as ONNX's ", each.op, "): ", each.reason);
  FailUnsupported(model.path, " can't be frozen, as these parts have no TensorFlow ops here:",
                  EscapedLines(lines).c_str(),
                  "\nCut them off with --inputs or --outputs, or freeze the SavedModel that "
                  "model.export() writes.");
}

}  // namespace

FrozenGraph ExportFrozenGraph(const SourceModel& model, const Interface& interface,
                              AtomicFile& file) {
  const ScratchFolder scratch;
  const Source onnx = {.path = scratch.PathOf("model.onnx")};
  WriteAsOnnx(model, WithSourcePorts(interface), onnx.path);
  const std::unique_ptr<SourceModel> converted = OpenModel(kOnnxInput, onnx, Log());
  const Interface ports = kOnnxInput.prepare(*converted, onnx, {}, Log());
  const Translation translation = Translate(ports, kNewestOpset, {.emitter = &kGraphDefEmitter});
  if (!translation.ok()) FailWithoutKernels(model, translation.problems);

  const ExportedModel written = WriteUnlabelledGraphDef(*translation.graph, file);
  const Written described = written.Describe(*translation.graph, ports);
  const auto describe = [](std::vector<Declaration> declared, const auto& tensors) {
    for (size_t i = 0; i < declared.size(); ++i) declared[i].name = tensors[i];
    return ToTensorInfos(declared);
  };
  FrozenGraph frozen = {describe(described.inputs, written.inputs),
                        describe(described.outputs, written.outputs), written.node_count, "",
                        file.size()};
  frozen.state = StateOf(interface, frozen.inputs, frozen.outputs);
  return frozen;
}

}  // namespace tf2onnx
