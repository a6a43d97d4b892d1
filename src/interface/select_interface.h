#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "ir/interface.h"
#include "loader/signature.h"

namespace tf2onnx {

// The flags that choose the interface. Each text may be a list with commas.
struct InterfaceRequest {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> inputs_as_nchw;
  std::vector<std::string> outputs_as_nchw;
  std::vector<std::string> inputs_as_nhwc;
  std::vector<std::string> outputs_as_nhwc;
  std::vector<std::string> rename_inputs;
  std::vector<std::string> rename_outputs;
  std::optional<int64_t> batch;
  // Names a signature's tensors as the graph does, not by their keys.
  bool use_graph_names = false;
};

struct FixedInputs {
  // No longer inputs, whatever a signature or --inputs says.
  ValueSet fixed;
  // Inputs from now on, though --inputs need not list them.
  Values required;
};

// Guesses the outputs of a graph that does not list them, given the inputs that the user named.
using OutputGuesser = std::function<Values(const Graph&, const Values& inputs)>;

// Looks up what the request names, and finds what it leaves out. There may be no outputs.
// `signature` may be null.
Interface SelectInterface(const Graph& graph, const Signature* signature, const FixedInputs& fixed,
                          const OutputGuesser& guess_outputs, const InterfaceRequest& request,
                          const Log& log);

// Once the graph is final: drops the found inputs that are not needed, says which remain, and
// applies the flags that name inputs.
void SettleInputs(Interface& interface, const Signature* signature, const InterfaceRequest& request,
                  const Log& log);

}  // namespace tf2onnx
