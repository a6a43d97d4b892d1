#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "ir/tensor_spec.h"
#include "ir/traversal.h"

namespace tf2onnx {

// A source tensor that is an input or output of the converted model.
struct Port {
  // What the user calls it. Its `sizes` are those that the user gave.
  TensorSpec spec;
  Value* value = nullptr;
  std::string onnx_name;
  // What a signature says, for where the graph says nothing.
  Shape signature_shape;
  // What an input is if the caller leaves it out.
  std::optional<Tensor> default_value;
  bool as_channels_first = false;
  // An input that nobody asked for, which goes if the outputs turn out not to need it.
  bool is_found = false;
  // A variable that each run leaves for the next.
  bool is_state = false;
  // For an output of state: the node that writes it last, and the outermost call around that node.
  std::string last_write;
  std::string writing_call;
};

struct Interface {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::optional<int64_t> batch;
  // Until the variables are frozen: the calls that an output lies inside. TensorFlow runs a call
  // whole, so its writes count even where the output does not wait for them.
  std::vector<Node*> calls;
  bool ends_inside_call = false;

  Values InputValues() const;
  Values OutputValues() const;
  // The inputs' tensors, where every walk up the graph stops.
  ValueSet Cut() const;
  bool HasPortNamed(const std::string& onnx_name) const;
  // The nodes between the inputs and the outputs, sorted.
  std::vector<Node*> NeededNodes(Edges edges = Edges::kData) const;
  // The outputs, and the tensors that those nodes read.
  ValueSet NeededValues() const;
  // The same, for a caller who has the needed nodes already.
  ValueSet ValuesReadBy(const std::vector<Node*>& needed) const;
};

// Ports with the tensors' own names.
std::vector<Port> PortsFor(const Values& values);

// Without the ports that are state.
std::vector<Port> WithoutState(std::vector<Port> ports);

std::vector<std::string> NamesOf(const std::vector<Port>& ports);
std::vector<std::string> NamesOf(const Values& values);

}  // namespace tf2onnx
