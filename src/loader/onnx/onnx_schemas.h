#pragma once

#include <optional>
#include <string>

#include "ir/graph.h"

namespace onnx {
class OpSchema;
}  // namespace onnx

// What the ops of an ONNX file take. The libonnx that we link is older than the newest onnx
// package, so what has changed since is stated here.
namespace tf2onnx {

// The newest that the newest pinned onnx package writes.
inline constexpr int kNewestOpsetRead = 29;

// Fails if the opset has no such op, or if we don't know its form there.
const onnx::OpSchema& SchemaOf(const std::string& op, int opset);

// Why the node's inputs, their types, its attributes or its outputs are not what its op takes at
// this opset, if they are not.
std::optional<std::string> ViolationOfSchema(const Node& node, int opset);

// The lowest opset that is read in which ONNX or ONNX Runtime has this op.
int FirstOpsetReadWith(const std::string& op);

// Fails for an element type that the IR lacks.
DType ElementTypeOf(int64_t code);

}  // namespace tf2onnx
