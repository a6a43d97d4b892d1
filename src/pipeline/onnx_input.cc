#include "pipeline/onnx_input.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_join.h"
#include "base/text.h"
#include "emitter/tensorflow/emitters.h"
#include "emitter/tflite/emitter.h"
#include "ir/regions.h"
#include "loader/onnx/onnx_model.h"
#include "pipeline/advice.h"
#include "pipeline/open_model.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

LoadRequest OnnxRequestFor(const Source& source) {
  OnnxOptionsOf(source);
  return {ModelPathOf(source)};
}

// The file need not state the type of a value inside the graph, so it is found by lowering what is
// above it.
void FindTypeAtCut(const SourceModel& model, Value& value) {
  const Interface above = {
      SelectInterface(*model.graph, model.signatures.data(), {}, nullptr, {}, Log()).inputs,
      PortsFor({&value})};
  value.type = LowerAt(kNewestOpset, above, {.emitter = &kGraphDefEmitter}).TypeOf(value);
  if (value.dtype() == DType::kUnknown)
    FailUnsupported("--inputs: the type of ", value.name,
                    " can't be found, as a node above it is not supported");
  if (value.has_rank()) std::ranges::replace_if(*value.type.shape, &Dim::is_symbolic, Dim());
}

Interface ChooseOnnxPart(SourceModel& model, const Source& /*source*/,
                         const InterfaceRequest& ports, const Log& log) {
  const Signature* signature = model.signatures.data();
  Interface interface = SelectInterface(*model.graph, signature, {}, nullptr, ports, log);
  SettleInputs(interface, signature, ports, log);
  // A handler builds only the outputs that have a use.
  for (const Port& output : interface.outputs)
    model.graph->AddOutput(output.written_name, output.value);
  for (const Port& input : interface.inputs) {
    if (!IsPlaceholder(*input.value->producer())) FindTypeAtCut(model, *input.value);
  }
  return interface;
}

std::string AdviceOnExport(const Refusal& refusal) {
  std::string text =
      "\nCut them off with --inputs or --outputs; 'tf2onnx-cpp ops --to FORMAT' lists what is "
      "supported.";
  if (std::ranges::count(refusal.problems, ErrorKind::kNotStatic, &Problem::kind) > 0)
    text += DescribeNeededShapes(Adviser(refusal.interface, refusal.flags));
  return text;
}

void CountOnnxNodes(const Graph& graph, Inspection& inspection) {
  for (const Node& node : graph.nodes()) {
    if (node.op == "Placeholder") continue;
    ++inspection.node_count;
    ++inspection.op_counts[node.op];
    if (const auto* tensor = node.attributes.GetIf<Tensor>("value"))
      inspection.parameter_count += tensor->size();
  }
}

std::string ExportCommandFor(const Source& source, const SourceModel& /*model*/,
                             const Inspection& /*inspection*/, const Refusal& /*refusal*/) {
  std::string command = "tf2onnx-cpp export " + ShellQuoted(source.path) + " --to saved-model";
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) absl::StrAppend(&command, " ", flag, " ", ShellQuoted(value));
  };
  add("--inputs", absl::StrJoin(source.inputs, ","));
  add("--outputs", absl::StrJoin(source.outputs, ","));
  add("--batch", source.batch ? absl::StrCat(*source.batch) : "");
  add("--patch", source.patch);
  return command;
}

// In the order of ExportFormat.
constexpr std::array kEmittersFromOnnx = {&kSavedModelEmitter, &kGraphDefEmitter, &kTfliteEmitter};

}  // namespace

constexpr InputFormat kOnnxInput = {.loader = &kOnnxLoader,
                                    .request_for = OnnxRequestFor,
                                    .expand = ObserveRegions,
                                    .prepare = ChooseOnnxPart,
                                    .emitters = kEmittersFromOnnx,
                                    .verb = "exported",
                                    .advise = AdviceOnExport,
                                    .count = CountOnnxNodes,
                                    .command_for = ExportCommandFor};

const Emitter& EmitterOf(ExportFormat format) {
  return *kEmittersFromOnnx.at(static_cast<size_t>(format));
}

InterfaceRequest InterfaceRequestOf(const ExportOptions& options) {
  return {.inputs = options.inputs,
          .outputs = options.outputs,
          .inputs_as_nhwc = options.inputs_as_nhwc,
          .outputs_as_nhwc = options.outputs_as_nhwc,
          .batch = options.batch};
}

ExportOptions OnnxOptionsOf(const Source& source) {
  RequireOnlyFlags(source, "an ONNX model", {});
  return {.inputs = source.inputs,
          .outputs = source.outputs,
          .batch = source.batch,
          .patch = source.patch};
}

}  // namespace tf2onnx
