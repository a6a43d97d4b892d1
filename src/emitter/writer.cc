#include "emitter/writer.h"

#include <limits>

#include "base/atomic_file.h"
#include "base/checked_math.h"
#include "base/file_system.h"
#include "base/wire_format.h"
#include "emitter/data_file.h"
#include "emitter/naming.h"
#include "emitter/skeleton.h"

namespace tf2onnx {
namespace {

constexpr int64_t kLargestMessage = std::numeric_limits<int32_t>::max();

// Protobuf fields may come in any order, so the weights can simply follow the rest of the graph.
class ModelBytes {
 public:
  explicit ModelBytes(Skeleton& skeleton) : weights_(skeleton.weights) {
    const std::unique_ptr<onnx::GraphProto> graph(skeleton.model.release_graph());
    const std::string graph_bytes = graph->SerializeAsString();
    int64_t weights_size = 0;
    for (const auto& [header, tensor] : weights_) {
      const std::string fields =
          header.SerializeAsString() +
          FieldHeader(onnx::TensorProto::kRawDataFieldNumber, tensor.byte_size());
      prefixes_.push_back(FieldHeader(onnx::GraphProto::kInitializerFieldNumber,
                                      CheckedAdd(std::ssize(fields), tensor.byte_size())) +
                          fields);
      weights_size =
          CheckedAdd(weights_size, CheckedAdd(std::ssize(prefixes_.back()), tensor.byte_size()));
    }
    head_ = absl::StrCat(skeleton.model.SerializeAsString(),
                         FieldHeader(onnx::ModelProto::kGraphFieldNumber,
                                     CheckedAdd(std::ssize(graph_bytes), weights_size)),
                         graph_bytes);
    size_ = CheckedAdd(std::ssize(head_), weights_size);
    *skeleton.model.mutable_graph() = std::move(*graph);
  }

  int64_t size() const { return size_; }

  void WriteTo(AtomicFile& file) const {
    file.Write(head_);
    for (size_t i = 0; i < prefixes_.size(); ++i) {
      file.Write(prefixes_[i]);
      file.Write(weights_[i].tensor.Read().view());
    }
  }

 private:
  std::vector<StreamedWeight> weights_;
  std::string head_;
  std::vector<std::string> prefixes_;
  int64_t size_ = 0;
};

}  // namespace

WrittenModel WriteModel(Graph& graph, const WriteRequest& request, const Log& log) {
  log.Progress("writing");
  SeparateOutputs(graph);
  Skeleton skeleton = BuildSkeleton(graph, request.opset, request.other_opsets);
  if (static_cast<int64_t>(skeleton.model.ByteSizeLong()) > kLargestMessage / 2) {
    FailUnsupported("the model's nodes and strings alone take more than 1 GiB; ",
                    "convert it in parts with --inputs and --outputs");
  }
  CheckSkeleton(skeleton);
  WrittenModel written = {skeleton.model.graph().node_size()};

  AtomicFile file(request.path);
  ModelBytes bytes(skeleton);
  std::optional<DataFile> data;
  if ((request.storage != WeightStorage::kInside || bytes.size() > kLargestMessage) &&
      !skeleton.weights.empty()) {
    data.emplace(file.target(), skeleton);
    bytes = ModelBytes(skeleton);
    written.data_path = JoinPath(ParentPath(request.path), BaseName(data->path()));
  }
  bytes.WriteTo(file);
  written.byte_count = bytes.size() + (data ? data->size() : 0);

  // The model comes last, so at each moment it has the weights that belong to it.
  const std::vector<std::string> earlier_data = DataFilesOf(file.target());
  if (data) data->Commit();
  file.Commit();
  for (const std::string& path : earlier_data) {
    if (!data || path != data->path()) RemoveFile(path);
  }
  return written;
}

}  // namespace tf2onnx
