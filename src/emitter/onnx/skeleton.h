#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "onnx/onnx_pb.h"

namespace tf2onnx {

struct StreamedWeight {
  onnx::TensorProto header;
  Tensor tensor;
};

// An ONNX model without the elements of its large weights, which are streamed in when it is
// written.
struct Skeleton {
  onnx::ModelProto model;
  std::vector<StreamedWeight> weights;
};

Skeleton BuildSkeleton(const Graph& graph, int opset, std::map<std::string, int> other_opsets);

// Runs libonnx's checker and its strict shape inference.
void CheckSkeleton(const Skeleton& skeleton);

// Marks a weight's elements as stored in another file.
void SetExternal(onnx::TensorProto& weight, const std::map<std::string, std::string>& entries);

}  // namespace tf2onnx
