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

// Everything but the elements of the large weights.
struct Skeleton {
  onnx::ModelProto model;
  std::vector<StreamedWeight> weights;
};

Skeleton BuildSkeleton(const Graph& graph, int opset, std::map<std::string, int> other_opsets);

// Runs libonnx's checker and its strict shape inference.
void CheckSkeleton(const Skeleton& skeleton);

// Says that a weight's elements are in another file.
void SetExternal(onnx::TensorProto& weight, const std::map<std::string, std::string>& entries);

}  // namespace tf2onnx
