#pragma once

#include <string>
#include <vector>

#include "verify/reference.h"

// Which tensor of the source each value of an ONNX file stands for.
namespace tf2onnx {

struct PairedValue {
  ValueOrigin origin;
  // Null where there is no source, or no such tensor.
  const Value* tensor = nullptr;
  std::string source_op;
  DType precision = DType::kFloat32;
  int64_t depth = 0;
  // These are for inputs and outputs. Sizes that only the source fixes are filled in.
  const Port* port = nullptr;
  Declaration declaration;
};

struct Pairing {
  std::vector<PairedValue> inputs;
  std::vector<PairedValue> outputs;
  // Of all nodes, so with the outputs.
  std::vector<PairedValue> results;
  // Whether each layer of the source is to be computed from the ONNX model's layers before it.
  bool isolates_layers = false;
};

// Inputs and outputs are paired by name, and the rest of them in order. `reference` may be null.
Pairing Pair(const Outline& onnx, const Reference* reference, const Log& log);

// The source nodes that make `tensor` from the inputs and from the tensors in `known`, in order.
std::vector<std::string> NodesLeadingTo(const Value& tensor, ValueSet known,
                                        const Interface& interface);

}  // namespace tf2onnx
