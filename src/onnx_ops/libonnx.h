#pragma once

#include "ir/graph.h"

namespace onnx {
class AttributeProto;
class TensorProto;
}  // namespace onnx

// The one adapter between the IR and libonnx's messages.
namespace tf2onnx {

// Sets the types of a node's outputs with libonnx's inference function for the op.
void InferWithLibonnx(Node& node);

// Why the node's inputs, their types, its attributes or its outputs are not what its op takes at
// this opset, if they are not. InferWithLibonnx() relies on a node that fits.
std::optional<std::string> SchemaViolationAt(const Node& node, int opset);

// The opset that brought the definition of `op` which the IR follows.
int OpsetOfDefinition(const std::string& op);

// The lowest that we read in which ONNX has this op.
int FirstOpsetWith(const std::string& op);

// An attribute of the node that its op does not have at this opset, if there is one.
std::optional<std::string> AttributeMissingAt(const Node& node, int opset);

// Fails for an element type that the IR lacks.
DType FromOnnx(int64_t element_type);
int ToOnnx(DType dtype);
// Sets the type and shape, and the elements too where `with_elements`.
void ToOnnx(const Tensor& tensor, bool with_elements, onnx::TensorProto& proto);
void ToOnnx(const std::string& name, const Attribute& attribute, onnx::AttributeProto& proto);

}  // namespace tf2onnx
