#pragma once

#include "ir/graph.h"
#include "ir/problem.h"

namespace tf2onnx {

// Whether the node is a Quantize or a Dequantize that TFLite's tensors can express. Spelling leaves
// those to MakeIntegerKernels(), and turns all others into arithmetic.
bool HasTfliteParameters(const Node& node);

// The pass "integer-kernels", for a spelled graph. Where floats come from levels and go back to
// levels, it runs the ops between on the levels. All else stays between DEQUANTIZE and QUANTIZE.
// With `is_for_integer_io`, a QUANTIZE moves up to the graph's input where it can.
bool MakeIntegerKernels(Graph& graph, bool is_for_integer_io = false);

// Drops the QUANTIZE behind each float input and the DEQUANTIZE in front of each float output.
// Gives a problem for each port that has none.
Problems UseIntegerPorts(Graph& graph);

}  // namespace tf2onnx
