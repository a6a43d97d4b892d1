#pragma once

#include "legalize/spelling/spelling.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx {

// A Conv whose input is channels-last, and padded unless the target's "SAME" does that. One of a
// sequence has become one of an image with one row.
struct ImageConvolution {
  bool IsDepthwise() const { return groups > 1 && filter->dim(1).Is(1); }
  // The attributes of the target's op.
  Attributes Settings() const;
  // The result, without the bias, of a convolution in three dimensions.
  Value* InVolume() const;

  Builder& b;
  SlidingWindow window;
  bool is_same;
  int64_t groups;
  Value* image;
  // In ONNX's order: outputs, inputs of one group, spatial axes.
  Value* filter;
  // May be null.
  Value* bias;
  // Of the channels-last result.
  Type type;
};

// Replaces a Conv by what `spell` builds, between two Transposes.
Value* SpellConvolution(const Spelling& s, Value* (*spell)(const ImageConvolution&));

}  // namespace tf2onnx
