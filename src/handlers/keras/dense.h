#pragma once

#include <string>

#include "handlers/keras/dense_kernels.h"
#include "handlers/keras/layer_call.h"
#include "handlers/registry.h"

namespace tf2onnx {

// An EinsumDense inside an attention layer, whose weights are NAME/kernel and perhaps NAME/bias. It
// contracts the last `contracted` axes of `x` with the kernel's first ones. `sizes` are the
// kernel's other axes.
Value* Projected(LayerCall& call, const std::string& name, Value* x, int64_t contracted,
                 const Dims& sizes);

// The product of the last axis of `x` with a matrix. It has the type of the matrix's values.
Value* TimesMatrix(LayerCall& call, Value* x, const DenseKernel& matrix);

// RegisterKerasDense() calls it.
Family RegisterKerasEmbeddings;

}  // namespace tf2onnx
