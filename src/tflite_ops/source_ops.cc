#include "tflite_ops/source_ops.h"

#include "tflite_generated.h"

namespace tf2onnx {

std::vector<std::string> BuiltinOperatorNames() {
  std::vector<std::string> names;
  for (const tflite::BuiltinOperator code : tflite::EnumValuesBuiltinOperator())
    names.emplace_back(tflite::EnumNameBuiltinOperator(code));
  return names;
}

}  // namespace tf2onnx
