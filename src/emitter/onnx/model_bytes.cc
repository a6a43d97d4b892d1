#include "emitter/onnx/model_bytes.h"

#include "base/checked_math.h"
#include "emitter/wire_format.h"

namespace tf2onnx {

// Protobuf fields may come in any order, so the weights can simply follow the rest of the graph.
ModelBytes::ModelBytes(Skeleton& skeleton) {
  std::unique_ptr<onnx::GraphProto> graph(skeleton.model.release_graph());
  const std::string graph_bytes = graph->SerializeAsString();
  int64_t weights_size = 0;
  for (const auto& [header, tensor] : skeleton.weights) {
    const std::string fields =
        header.SerializeAsString() +
        FieldHeader(onnx::TensorProto::kRawDataFieldNumber, tensor.byte_size());
    const int64_t size = CheckedAdd(std::ssize(fields), tensor.byte_size());
    const std::string field = FieldHeader(onnx::GraphProto::kInitializerFieldNumber, size);
    weights_.push_back({field + fields, tensor});
    weights_size = CheckedAdd(weights_size, CheckedAdd(std::ssize(field), size));
  }
  head_ = absl::StrCat(skeleton.model.SerializeAsString(),
                       FieldHeader(onnx::ModelProto::kGraphFieldNumber,
                                   CheckedAdd(std::ssize(graph_bytes), weights_size)),
                       graph_bytes);
  size_ = CheckedAdd(std::ssize(head_), weights_size);
  skeleton.model.set_allocated_graph(graph.release());
}

void ModelBytes::WriteTo(const std::function<void(std::string_view)>& write, const Log& log) const {
  write(head_);
  StreamWeights(weights_, log, write);
}

}  // namespace tf2onnx
