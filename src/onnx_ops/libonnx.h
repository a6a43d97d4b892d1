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

// Checks the node's inputs, attributes and outputs against its op's schema at this opset, and
// returns the first violation. InferWithLibonnx() needs a node that has none.
std::optional<std::string> SchemaViolationAt(const Node& node, int opset);

// The opset in which `op` got the definition that the IR follows.
int OpsetOfDefinition(const std::string& op);

// The lowest supported opset that has this op.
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
