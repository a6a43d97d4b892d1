#include "pipeline/frozen_graph.h"

#include "emitter/tensorflow/graphdef_writer.h"
#include "pipeline/diagnosis.h"
#include "pipeline/report.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

bool IsKeptVariable(const Node& node) {
  return node.op == "VarHandleOp" && node.defect && node.defect->kind() == ErrorKind::kUnsupported;
}

// What TensorFlow could not run either. An op that we merely can't convert is no obstacle here.
Problems ObstaclesToFreezing(const Interface& interface) {
  Problems problems;
  for (const Node* node : interface.NeededNodes(Edges::kDataAndControl)) {
    if (node->defect && !IsKeptVariable(*node)) problems.emplace_back(*node, *node->defect);
    if (IsInputSource(*node))
      problems.emplace_back(*node, Error(ErrorKind::kUnsupported, std::string(kNoHandler)));
  }
  return problems;
}

}  // namespace

void RefuseKeptVariables(const SourceModel& model, const Interface& interface) {
  for (const Node* node : interface.NeededNodes(Edges::kDataAndControl)) {
    if (!IsKeptVariable(*node)) continue;
    FailUnsupported(model.path, " keeps state in the variable ", node->name, ", which can't be ",
                    "made an input and an output (", std::string(node->defect->what()),
                    "); with --reset-state, every run starts from the stored value");
  }
}

FrozenGraph WriteFrozenGraph(const SourceModel& model, const Interface& interface,
                             AtomicFile& file) {
  if (const Problems problems = ObstaclesToFreezing(interface); !problems.empty()) {
    throw Diagnose(model.path + " can't be frozen.", kTensorFlowInput, {interface, problems, {}});
  }
  const Lowered lowered = LowerAt(kDefaultOpset, interface);
  std::vector<Shape> input_shapes;
  input_shapes.reserve(interface.inputs.size());
  for (const Port& port : interface.inputs)
    input_shapes.push_back(lowered.types.at(port.value).shape);
  file.Write(GraphDefMark());
  const WrittenGraphDef written =
      WriteGraphDef(dynamic_cast<const TensorFlowModel&>(model), interface, input_shapes, file);

  const auto describe = [&](const std::vector<std::string>& names, const std::vector<Port>& ports) {
    std::vector<TensorInfo> tensors;
    tensors.reserve(ports.size());
    for (size_t i = 0; i < ports.size(); ++i)
      tensors.push_back(ToTensorInfo(Declare(names[i], lowered.types.at(ports[i].value))));
    return tensors;
  };
  FrozenGraph frozen = {describe(written.inputs, interface.inputs),
                        describe(written.outputs, interface.outputs), written.node_count, "",
                        file.size()};
  frozen.state = StateOf(interface, frozen.inputs, frozen.outputs);
  return frozen;
}

}  // namespace tf2onnx
