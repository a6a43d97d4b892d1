#include "tf2onnx/freeze.h"

#include "api/frozen_graph.h"
#include "base/file_system.h"
#include "emitter/tensorflow/graphdef_writer.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/dialect.h"
#include "api/boundary.h"
#include "pipeline/diagnosis.h"
#include "pipeline/file_uses.h"
#include "pipeline/tensorflow_input.h"
#include "pipeline/replacing.h"
#include "pipeline/state_file.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

bool IsKeptVariable(const Node& node) {
  return node.op == "VarHandleOp" && node.defect && node.defect->kind() == ErrorKind::kUnsupported;
}

// What TensorFlow could not run either. An op that we merely can't convert is no obstacle here.
std::vector<Problem> ObstaclesToFreezing(const Interface& interface) {
  std::vector<Problem> problems;
  for (const Node* node : interface.NeededNodes(Edges::kDataAndControl)) {
    if (node->defect && !IsKeptVariable(*node)) problems.push_back({node, *node->defect});
    if (IsInputSource(*node))
      problems.push_back({node, Error(ErrorKind::kUnsupported, std::string(kNoHandler))});
  }
  return problems;
}

// The frozen graph sets such a variable at the start of each run.
void RefuseKeptVariables(const TensorFlowModel& model, const Interface& interface) {
  for (const Node* node : interface.NeededNodes(Edges::kDataAndControl)) {
    if (!IsKeptVariable(*node)) continue;
    FailUnsupported(model.path, " keeps state in the variable ", node->name, ", which can't be ",
                    "made an input and an output (", std::string(node->defect->what()),
                    "); with --reset-state, every run starts from the stored value");
  }
}

FrozenGraph FreezeOrThrow(const FreezeOptions& options) {
  const Log log = ToLog(options.on_message, options.on_progress);
  log.Progress("reading");
  TensorFlowModel model = OpenModel(options.source, log);

  const Interface interface =
      PatchAndNormalize(model, options.source.patch, RequestOf(options.source), log);
  const std::string path = options.output.empty() ? model.name + ".frozen.pb" : options.output;
  FileUses files(options.source);
  files.ReadsModel(model.files);
  files.Writes("--output", path);
  files.FailOnClash();
  options.output.empty() ? RequireOurs(path, Content::kGraphDef)
                         : RequireSameKind(path, Content::kGraphDef, "--output");
  if (!options.source.reset_state) RefuseKeptVariables(model, interface);
  log.Progress("writing");
  AtomicFile file(path);
  FrozenGraph frozen = WriteFrozenGraph(model, interface, file);
  StateFile state_file(FirstState(interface, frozen.state, log), path, files, log);
  file.Commit();
  frozen.state_path = state_file.Commit();
  frozen.path = path;
  return frozen;
}

}  // namespace

FrozenGraph WriteFrozenGraph(const TensorFlowModel& model, const Interface& interface,
                             AtomicFile& file) {
  if (const std::vector<Problem> problems = ObstaclesToFreezing(interface); !problems.empty()) {
    throw DiagnoseProblems(model.path + " can't be frozen.", interface, problems);
  }
  const Lowered lowered = Lower(interface, kDefaultOpset, Log());
  std::vector<Shape> input_shapes;
  input_shapes.reserve(interface.inputs.size());
  for (const Port& port : interface.inputs)
    input_shapes.push_back(lowered.types.at(port.value).shape);
  file.Write(GraphDefMark());
  const WrittenGraphDef written = WriteGraphDef(model, interface, input_shapes, file);

  const auto describe = [&](const std::vector<std::string>& names, const std::vector<Port>& ports) {
    std::vector<TensorInfo> tensors;
    tensors.reserve(ports.size());
    for (size_t i = 0; i < ports.size(); ++i)
      tensors.push_back(ToTensorInfo(names[i], lowered.types.at(ports[i].value)));
    return tensors;
  };
  FrozenGraph frozen = {describe(written.inputs, interface.inputs),
                        describe(written.outputs, interface.outputs), written.node_count, "",
                        file.size()};
  frozen.state = StateOf(interface, frozen.inputs, frozen.outputs);
  return frozen;
}

absl::StatusOr<FrozenGraph> Freeze(const FreezeOptions& options) {
  return Guarded([&] { return FreezeOrThrow(options); });
}

}  // namespace tf2onnx
