#pragma once

#include <string>
#include <vector>

#include "ir/traversal.h"
#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

struct FixedInputsRequest {
  // Each "NAME=VALUE".
  std::vector<std::string> constants;
  std::vector<std::string> use_default;
  std::vector<std::string> ignore_default;
};

struct FixedInputs {
  // No longer inputs, whatever a signature or --inputs says.
  ValueSet fixed;
  // Inputs from now on, though --inputs need not list them.
  Values required;
};

// Names may be keys of `signature`, which may be null.
FixedInputs FixInputs(Graph& graph, const Signature* signature, const FixedInputsRequest& request);

}  // namespace tf2onnx
