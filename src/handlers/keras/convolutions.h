#pragma once

#include <string>

#include "handlers/keras/image_layout.h"

namespace tf2onnx {

// How a layer's kernel slides over its input.
struct Sliding {
  // Reads the layer's settings.
  Sliding(LayerCall& call, const ImageLayout& layout);

  // The shape of a kernel between these numbers of channels.
  Dims KernelShape(const Dim& inputs, const Dim& outputs) const;
  // The same kernel, at every place of an input of the same size.
  Sliding InPlace() const;

  Ints kernel;
  Ints strides;
  Ints dilations;
  std::string padding;
};

// `x` has its channels last. `op` is "Conv" or "Depthwise".
Value* Convolved(const LayerCall& call, const ImageLayout& layout, const Sliding& sliding, Value* x,
                 Value* kernel, std::string_view op = "Conv");

}  // namespace tf2onnx
