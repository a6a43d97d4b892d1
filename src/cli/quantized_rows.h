#pragma once

#include <string>

#include "tf2onnx/quantize.h"

namespace tf2onnx {

// What --quantize did, with the worst layers and the error of each output.
std::string QuantizedRows(const Quantized& quantized);

}  // namespace tf2onnx
