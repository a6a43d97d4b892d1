#pragma once

#include <memory>
#include <optional>

#include "ir/graph.h"
#include "loader/onnx/onnx_tensors.h"

// From ONNX's messages to the IR that onnx_model.h describes.
namespace tf2onnx {

// Any attribute but a graph.
Attribute ReadPlainAttribute(const onnx::AttributeProto& proto, OnnxTensors& tensors);

std::optional<int> DefaultOpsetOf(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports);

std::unique_ptr<Graph> ReadMainGraph(const onnx::ModelProto& model, OnnxTensors& tensors,
                                     Values& inputs);

// A graph with an input for each one that `call` gives.
std::unique_ptr<Graph> ReadFunction(const onnx::FunctionProto& function,
                                    const onnx::NodeProto& call, int opset, OnnxTensors& tensors);

}  // namespace tf2onnx
