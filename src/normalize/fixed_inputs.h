#pragma once

#include <string>
#include <vector>

#include "interface/select_interface.h"
#include "ir/traversal.h"
#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

struct FixedInputsRequest {
  // Each "NAME=VALUE".
  std::vector<std::string> constants;
  std::vector<std::string> use_default;
  std::vector<std::string> ignore_default;
};

// Names may be keys of `signature`, which may be null.
FixedInputs FixInputs(Graph& graph, const Signature* signature, const FixedInputsRequest& request);

}  // namespace tf2onnx
