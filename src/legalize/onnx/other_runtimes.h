#pragma once

#include "onnx_ops/builder.h"
#include "onnx_ops/target.h"

// What OpenVINO, OpenCV and TensorRT need beyond missing_kernels.txt. docs/targets.md lists it all.
namespace tf2onnx {

// Rewrite rules for the nodes that the runtime lacks or gets wrong.
Values RewriteForOpenVino(Builder& b, Node& node);
Values RewriteForOpenCv(Builder& b, Node& node);
Values RewriteForTensorRt(Builder& b, Node& node);

// OpenVINO's integer kernel for a product of two quantized inputs saturates without VNNI.
bool ShieldProductsOfData(Graph& graph);
// OpenVINO reads a constant without elements as a scalar, so this computes it instead.
void ComputeEmptyConstants(Graph& graph);
// TensorRT has int8 only as quantized levels, not as Keras's int8 layers use it.
bool ComputeInt8InFloat32(Graph& graph);
// TensorRT has uint8 only at the model's inputs and outputs. This joins the Casts to and from it.
bool AvoidInnerUInt8(Graph& graph);

// Replaces a Loop that has a constant trip count and no condition with copies of its body.
bool UnrollLoops(Graph& graph);

// Fails with kWrongOpset for a node that the runtime would reject or get wrong.
void RequireRunsIn(const Target& target, const Node& node, bool allow_float32);

// Formulas that the rules share.

// Gives an LSTM, GRU or RNN the results that it has for its lengths, by running it without them.
Values RecurrentWithoutLengths(Builder& b, const Node& layer);
Value* ReverseSequenceByGather(Builder& b, Value* x, Value* lengths, int64_t time_axis,
                               int64_t batch_axis);
// Sorted. Empty if they are not constant, or if the rank is unknown.
Ints ReducedAxes(const Node& reduction);

}  // namespace tf2onnx
