#pragma once

#include <limits>
#include <string>

namespace onnx {
class ISchemaRegistry;
class OpSchema;
}  // namespace onnx

namespace tf2onnx {

// libonnx's schemas, each built when it is first asked for. Its own registry builds all of them at
// once, which takes longer than converting a small model.
const onnx::ISchemaRegistry& Schemas();

// The definition that holds at this opset, or null.
const onnx::OpSchema* FindSchema(const std::string& op,
                                 int opset = std::numeric_limits<int>::max());

}  // namespace tf2onnx
