#include "emitter/onnx/model_bytes.h"

#include <memory>

namespace tf2onnx {

StreamedMessage ModelBytes(Skeleton& skeleton) {
  std::unique_ptr<onnx::GraphProto> graph(skeleton.model.release_graph());
  StreamedMessage graph_bytes(graph->SerializeAsString());
  for (const auto& [header, tensor] : skeleton.weights) {
    StreamedMessage initializer(header.SerializeAsString());
    initializer.AddField(onnx::TensorProto::kRawDataFieldNumber, tensor);
    graph_bytes.AddField(onnx::GraphProto::kInitializerFieldNumber, initializer);
  }
  StreamedMessage model(skeleton.model.SerializeAsString());
  model.AddField(onnx::ModelProto::kGraphFieldNumber, graph_bytes);
  skeleton.model.set_allocated_graph(graph.release());
  return model;
}

}  // namespace tf2onnx
