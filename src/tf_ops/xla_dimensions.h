#pragma once

#include <string>

#include "ir/dimension_numbers.h"

// Each reads the attribute "dimension_numbers" of an XLA op, and fails if it is damaged.
namespace tf2onnx {

DotDimensions ParseDotDimensions(const std::string& bytes);
ConvDimensions ParseConvDimensions(const std::string& bytes);
ConvDimensions ParseUniformConvDimensions(const std::string& bytes);
IndexingDimensions ParseIndexingDimensions(const std::string& bytes);

}  // namespace tf2onnx
