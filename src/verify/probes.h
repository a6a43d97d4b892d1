#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "tf2onnx/quantize.h"

// To see the float tensors inside a spelled model, a scratch copy of it has them as further
// outputs. Each translation of one model gives the same tensors in the same order, so a position
// names one.
namespace tf2onnx {

// The float32 inputs and results of the main graph.
Values ProbedValues(const Graph& graph);
void AddProbes(Graph& graph, const Values& values);

struct Probe {
  // The ONNX value and node; either may be empty.
  std::string name;
  std::string node;
  // The positions of the probes that its node reads.
  std::vector<size_t> inputs;
  // Whether its node rounds weights or data.
  bool is_quantized = false;
};
std::vector<Probe> DescribeProbes(const Values& values,
                                  const std::function<bool(const Node&)>& is_quantized);

// The ONNX nodes of the quantized probes, each with its last result, given the error of each probe.
// An error that a float op magnifies, as a logarithm does, counts as added by the quantized layer
// before it.
std::vector<LayerError> LayerErrorsOf(const std::vector<Probe>& probes,
                                      const std::vector<TensorError>& errors);

}  // namespace tf2onnx
