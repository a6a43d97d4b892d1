#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "ir/interface.h"
#include "loader/tensorflow/tensorflow_model.h"
#include "normalize/fixed_inputs.h"

namespace tf2onnx {

// The flags that choose the interface. Each text may be a list with commas.
struct InterfaceRequest {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> inputs_as_nchw;
  std::vector<std::string> outputs_as_nchw;
  std::vector<std::string> rename_inputs;
  std::vector<std::string> rename_outputs;
  std::optional<int64_t> batch;
  // Names a signature's tensors as the graph does, not by their keys.
  bool use_graph_names = false;
};

// Looks up what the request names, and finds what it leaves out. There may be no outputs.
// `signature` may be null.
Interface SelectInterface(const Graph& graph, const Signature* signature, const FixedInputs& fixed,
                          const InterfaceRequest& request, const Log& log);

// Once the graph is final: drops the found inputs that are not needed, says which remain, and
// applies the flags that name inputs.
void SettleInputs(Interface& interface, const Signature* signature, const InterfaceRequest& request,
                  const Log& log);

}  // namespace tf2onnx
