#include "pipeline/state_file.h"

#include "base/file_kind.h"
#include "base/file_system.h"
#include "interface/state_ports.h"
#include "onnx_ops/builder.h"
#include "pipeline/replacing.h"
#include "pipeline/translation.h"

namespace tf2onnx {

NamedTensors FirstState(const Interface& interface, const std::vector<std::string>& input_names,
                        const Log& log) {
  // Lowering computes what an init op would, and gives each value its input's type and layout.
  Interface constants;
  for (const StatePorts& state : interface.State()) {
    Port port = interface.inputs[state.input];
    port.value = FirstValueOf(port);
    port.written_name = input_names[state.input];
    if (port.value != nullptr) {
      constants.outputs.push_back(port);
    } else {
      log.Warn("no value is stored for the state ", port.written_name,
               ", so choose its first value");
    }
  }
  NamedTensors values;
  if (constants.outputs.empty()) return values;
  const Lowered lowered = LowerAt(kNewestOpset, constants);
  for (size_t i = 0; i < constants.outputs.size(); ++i) {
    const std::string& name = constants.outputs[i].written_name;
    const Tensor* value = lowered.graph->outputs()[i]->constant();
    if (value == nullptr) {
      FailUnsupported("the first value of the state ", name,
                      " is known only once the SavedModel's ",
                      "init op has run; with --reset-state, every run starts from that value");
    }
    values.emplace_back(name, *value);
  }
  return values;
}

StateFile::StateFile(const NamedTensors& values, const std::string& output, FileUses& files,
                     const Log& log)
    : log_(log) {
  if (IsStream(output)) {
    if (!values.empty())
      log.Warn("the first values of the state are written only where --output is a file");
    return;
  }
  path_ = FollowLinks(output) + ".state.npz";
  if (values.empty()) return;
  files.Writes("the file of state beside --output", path_);
  files.FailOnClash();
  RequireOurs(path_, Content::kState);
  WriteNpz(values, file_.emplace(path_));
}

std::string StateFile::Commit() {
  if (!file_) {
    RemoveIfOurs(path_, Content::kState);
    return "";
  }
  file_->Commit();
  log_.Notice("the values to feed the first run are in ", path_);
  return path_;
}

}  // namespace tf2onnx
