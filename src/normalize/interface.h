#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "ir/graph.h"
#include "ir/traversal.h"
#include "loader/source_model.h"
#include "normalize/fixed_inputs.h"
#include "normalize/tensor_spec.h"

namespace tf2onnx {

// A source tensor that is an input or output of the converted model.
struct Port {
  // What the user calls it. Its `sizes` are those that the user gave.
  TensorSpec spec;
  Value* value = nullptr;
  std::string onnx_name;
  // What a signature says, for where the graph says nothing.
  Shape signature_shape;
  bool as_channels_first = false;
  // An input that nobody asked for, which goes if the outputs turn out not to need it.
  bool is_found = false;
  // Added by --expose-state.
  bool is_state = false;
};

struct Interface {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::optional<int64_t> batch;

  Values InputValues() const;
  Values OutputValues() const;
  // The inputs' tensors, where every walk up the graph stops.
  ValueSet Cut() const;
  bool HasPortNamed(const std::string& onnx_name) const;
  // The nodes between the inputs and the outputs, sorted.
  std::vector<Node*> NeededNodes(Edges edges = Edges::kData) const;
  // The outputs, and the tensors that those nodes read.
  ValueSet NeededValues() const;
};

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
void SettleInputs(Interface& interface, const InterfaceRequest& request, const Log& log);

std::vector<std::string> NamesOf(const std::vector<Port>& ports);
std::vector<std::string> NamesOf(const Values& values);

}  // namespace tf2onnx
