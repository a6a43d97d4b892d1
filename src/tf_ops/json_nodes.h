#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "ir/attribute.h"

namespace tf2onnx {

struct OpWithTypes {
  std::string name;
  Attributes attributes;
  std::vector<DType> inputs;
  std::vector<DType> outputs;
};

// Reads a NodeDef in protobuf's JSON form. Fails on an op that TensorFlow does not define.
OpWithTypes ReadJsonNode(const nlohmann::json& node_def);

}  // namespace tf2onnx
