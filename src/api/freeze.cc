#include "tf2onnx/freeze.h"

#include <algorithm>

#include "api/boundary.h"
#include "pipeline/frozen_graph.h"
#include "pipeline/open_model.h"
#include "pipeline/replacing.h"
#include "pipeline/state_file.h"
#include "verify/keras_code.h"

namespace tf2onnx {
namespace {

FrozenGraph FreezeOrThrow(const FreezeOptions& options) {
  const Log log = ToLog(options.on_message, options.on_progress);
  log.Progress("reading");
  const SourceReader reader(options.source, &kOnnxEmitter, "", log);
  const InputFormat& format = reader.format();
  RequireFreezable(format);
  const std::unique_ptr<SourceModel> model = OpenModel(format, options.source, log);

  const Interface interface =
      PatchAndPrepare(format, *model, options.source, InterfaceRequestOf(options.source), log);
  const std::string path = options.output.empty() ? model->name + ".frozen.pb" : options.output;
  FileUses files(options.source);
  files.ReadsModel(model->files);
  files.Writes("--output", path);
  files.FailOnClash();
  RequireReplaceableOutput(path, Content::kGraphDef, options.output.empty());
  if (!options.source.reset_state) RefuseKeptVariables(*model, interface);
  log.Progress("writing");
  AtomicFile file(path);
  FrozenGraph frozen = format.freeze(*model, interface, file);
  std::vector<std::string> input_names(frozen.inputs.size());
  std::ranges::transform(frozen.inputs, input_names.begin(), &TensorInfo::name);
  StateFile state_file(FirstState(interface, input_names, log), path, files, log);
  file.Commit();
  frozen.state_path = state_file.Commit();
  frozen.path = path;
  return frozen;
}

}  // namespace

absl::StatusOr<FrozenGraph> Freeze(const FreezeOptions& options) {
  return Guarded([&] { return FreezeOrThrow(options); });
}

}  // namespace tf2onnx
