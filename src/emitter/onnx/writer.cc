#include "emitter/onnx/writer.h"

#include <limits>

#include "absl/strings/match.h"
#include "base/atomic_file.h"
#include "base/file_system.h"
#include "base/folder_lock.h"
#include "base/text.h"
#include "emitter/input_defaults.h"
#include "emitter/onnx/data_file.h"
#include "emitter/onnx/interface_warnings.h"
#include "emitter/onnx/model_bytes.h"
#include "emitter/onnx/naming.h"
#include "emitter/onnx/skeleton.h"
#include "emitter/onnx/value_origins.h"
#include "emitter/onnx/zip_archive.h"
#include "legalize/float16/half_precision.h"
#include "legalize/onnx/legalize.h"
#include "onnx_ops/libonnx.h"
#include "optimizer/optimizer.h"

namespace tf2onnx {
namespace {

constexpr int64_t kLargestMessage = std::numeric_limits<int32_t>::max();

enum class WeightStorage {
  // In the model, unless that would make it too large.
  kInside,
  kDataFile,
  kZip,
};

WeightStorage StorageOf(const WriteRequest& request, const Log& log) {
  if (absl::EndsWithIgnoreCase(request.output, ".zip")) {
    if (request.large_model) return WeightStorage::kZip;
    log.Warn(request.output, " will not be a zip archive; --large_model writes one");
  }
  return request.external_data || request.large_model ? WeightStorage::kDataFile
                                                      : WeightStorage::kInside;
}

// An input with an initializer may be left out by the caller. Only ONNX Runtime lets it be fed,
// too.
void AddInputDefaults(const Interface& interface, const Graph& graph, Runtime runtime,
                      onnx::GraphProto& proto, const Log& log) {
  std::vector<std::string> dropped;
  for (const Value* input : graph.inputs()) {
    const std::optional<Tensor> value = DefaultFor(interface.inputs[input->index()], input->type);
    if (!value) continue;
    const std::string& name = proto.input(static_cast<int>(input->index())).name();
    if (runtime != Runtime::kOnnxRuntime) {
      dropped.push_back(name);
      continue;
    }
    onnx::TensorProto& initializer = *proto.add_initializer();
    initializer.set_name(name);
    ToOnnx(*value, /*with_elements=*/true, initializer);
  }
  if (dropped.empty()) return;
  log.Warn(ListOf(dropped), " must be fed, as ", NameOf(runtime),
           " would take an input with a default for a constant");
}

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
  const StreamedMessage bytes = ModelBytes(skeleton);
  if (bytes.size() > kLargestMessage)
    FailUnsupported("past 2 GiB a model needs a data file beside it; convert it to a path");
  std::string model;
  model.reserve(bytes.size());
  bytes.WriteTo([&](std::string_view piece) { model.append(piece); }, log);
  return model;
}

Written WriteOnnx(Graph& graph, const Interface& interface, const WriteRequest& request,
                  const Log& log) {
  WarnAboutInterface(interface, graph, log);
  const std::vector<Declaration> ports = Declarations(graph);
  const auto first_output = ports.begin() + std::ssize(interface.inputs);
  Written written = {{ports.begin(), first_output}, {first_output, ports.end()}};
  const WeightStorage storage = StorageOf(request, log);
  SeparateOutputs(graph);
  Skeleton skeleton = BuildSkeleton(graph, request.opset, request.other_opsets);
  AddInputDefaults(interface, graph, request.runtime, *skeleton.model.mutable_graph(), log);
  for (const auto& [key, value] : interface.metadata) {
    onnx::StringStringEntryProto& entry = *skeleton.model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  if (static_cast<int64_t>(skeleton.model.ByteSizeLong()) > kLargestMessage / 2) {
    FailUnsupported("the model's nodes and strings alone take more than 1 GiB; ",
                    "convert it in parts with --inputs and --outputs");
  }
  CheckSkeleton(skeleton);
  written.node_count = skeleton.model.graph().node_size();
  if (request.lists_values) written.values = ValueOrigins(graph, interface);

  log.Progress("writing");
  if (request.memory != nullptr) {
    *request.memory = Serialized(skeleton, log);
    written.byte_count = std::ssize(*request.memory);
    return written;
  }
  AtomicFile file(request.path.empty() ? kNullDevice : request.path);
  std::optional<DataFile> data;
  if (storage == WeightStorage::kZip) {
    WriteZipArchive(skeleton, file, log);
  } else {
    StreamedMessage bytes = ModelBytes(skeleton);
    const bool apart = storage == WeightStorage::kDataFile || bytes.size() > kLargestMessage;
    if (apart && !skeleton.weights.empty() && !request.path.empty()) {
      data.emplace(file.target(), skeleton, log);
      bytes = ModelBytes(skeleton);
      written.data_path = JoinPath(ParentPath(request.path), BaseName(data->path()));
    }
    file.Reserve(bytes.size());
    bytes.WriteTo([&](std::string_view piece) { file.Write(piece); }, log);
  }
  written.byte_count = file.size() + (data ? data->size() : 0);
  Replace(file, data ? &*data : nullptr);
  return written;
}

Problems LegalizeAndHalve(Graph& graph, const TargetOptions& options) {
  Problems problems = LegalizeForOnnx(graph, options);
  options.reached("legalizing");
  if (options.fp16 && problems.empty()) {
    UseHalfPrecision(graph, options.target, options.log);
    options.reached("fp16");
  }
  return problems;
}

}  // namespace

constexpr Emitter kOnnxEmitter = {
    .name = "ONNX",
    .ending = ".onnx",
    .content = Content::kOnnx,
    .runtime = Runtime::kOnnxRuntime,
    .has_opsets = true,
    .passes =
        [](const TargetOptions& options) { return OptimizerPasses(options.target, options.log); },
    .legalize = LegalizeAndHalve,
    .write = WriteOnnx};

}  // namespace tf2onnx
