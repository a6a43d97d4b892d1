#pragma once

#include "ir/dimension_numbers.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/formulas/general_pads.h"

// XLA's dot and convolution. The operands may differ in type from each other and from the result.
namespace tf2onnx {

Value* GeneralDot(Builder& b, Value* left, Value* right, const DotDimensions& dimensions,
                  DType result);

struct GeneralConvolution {
  ConvDimensions dimensions;
  // These three are for the spatial axes. A dilation of the input is interior padding.
  Ints strides;
  Ints kernel_dilations;
  GeneralPadding padding;
  int64_t feature_groups = 1;
  // Each part of the batch gives one part of the output features.
  int64_t batch_groups = 1;
};

// The kernel's shape must be static.
Value* GeneralConv(Builder& b, Value* x, Value* kernel, const GeneralConvolution& conv,
                   DType result);

}  // namespace tf2onnx
