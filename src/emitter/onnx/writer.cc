#include "emitter/onnx/writer.h"

#include <limits>

#include "base/atomic_file.h"
#include "base/file_system.h"
#include "base/folder_lock.h"
#include "emitter/onnx/data_file.h"
#include "emitter/onnx/model_bytes.h"
#include "emitter/onnx/naming.h"
#include "emitter/onnx/skeleton.h"
#include "emitter/onnx/zip_archive.h"
#include "onnx_ops/libonnx.h"

namespace tf2onnx {
namespace {

constexpr int64_t kLargestMessage = std::numeric_limits<int32_t>::max();

// The data file is committed first, so that the model on disk always has its own weights.
void Replace(AtomicFile& model, DataFile* data) {
  if (model.target().empty()) return model.Commit();
  // Without the lock, we might remove the data file that another conversion has just put there.
  const FolderLock lock(ParentPath(model.target()));
  const SignalShield shield;
  const std::vector<std::string> earlier_data = DataFilesOf(model.target());
  const bool data_is_new = data != nullptr && !PathExists(data->path());
  if (data != nullptr) data->Commit();
  try {
    model.Commit();
  } catch (const Error&) {
    if (data_is_new) RemoveFile(data->path());
    throw;
  }
  for (const std::string& path : earlier_data) {
    if (data == nullptr || path != data->path()) RemoveIfUnused(path);
  }
}

std::string Serialized(Skeleton& skeleton, const Log& log) {
  const ModelBytes bytes(skeleton);
  if (bytes.size() > kLargestMessage)
    FailUnsupported("past 2 GiB a model needs a data file beside it; convert it to a path");
  std::string model;
  model.reserve(bytes.size());
  bytes.WriteTo([&](std::string_view piece) { model.append(piece); }, log);
  return model;
}

}  // namespace

WrittenModel WriteModel(Graph& graph, const WriteRequest& request, const Log& log) {
  SeparateOutputs(graph);
  Skeleton skeleton = BuildSkeleton(graph, request.opset, request.other_opsets);
  for (const auto& [position, value] : request.input_defaults) {
    onnx::TensorProto& initializer = *skeleton.model.mutable_graph()->add_initializer();
    initializer.set_name(skeleton.model.graph().input(static_cast<int>(position)).name());
    ToOnnx(value, /*with_elements=*/true, initializer);
  }
  if (static_cast<int64_t>(skeleton.model.ByteSizeLong()) > kLargestMessage / 2) {
    FailUnsupported("the model's nodes and strings alone take more than 1 GiB; ",
                    "convert it in parts with --inputs and --outputs");
  }
  CheckSkeleton(skeleton);
  WrittenModel written = {skeleton.model.graph().node_size()};

  log.Progress("writing");
  if (request.memory != nullptr) {
    *request.memory = Serialized(skeleton, log);
    written.byte_count = std::ssize(*request.memory);
    return written;
  }
  AtomicFile file(request.path.empty() ? kNullDevice : request.path);
  std::optional<DataFile> data;
  if (request.storage == WeightStorage::kZip) {
    WriteZipArchive(skeleton, file, log);
  } else {
    ModelBytes bytes(skeleton);
    const bool apart =
        request.storage == WeightStorage::kDataFile || bytes.size() > kLargestMessage;
    if (apart && !skeleton.weights.empty() && !request.path.empty()) {
      data.emplace(file.target(), skeleton, log);
      bytes = ModelBytes(skeleton);
      written.data_path = JoinPath(ParentPath(request.path), BaseName(data->path()));
    }
    bytes.WriteTo([&](std::string_view piece) { file.Write(piece); }, log);
  }
  written.byte_count = file.size() + (data ? data->size() : 0);
  Replace(file, data ? &*data : nullptr);
  return written;
}

}  // namespace tf2onnx
