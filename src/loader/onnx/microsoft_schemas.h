#pragma once

#include <string>

namespace onnx {
class OpSchema;
}  // namespace onnx

// The ops that ONNX Runtime adds to ONNX's. A node of its domain is called "com.microsoft.NAME".
namespace tf2onnx {

// Null for any other op. No attribute is required or has a default; the handlers see to both.
const onnx::OpSchema* FindMicrosoftSchema(const std::string& op);

}  // namespace tf2onnx
