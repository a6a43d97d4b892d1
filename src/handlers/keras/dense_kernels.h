#pragma once

#include <string>

#include "handlers/keras/layer_call.h"

namespace tf2onnx {

// What the layer expects of its kernel.
struct KernelForm {
  // Stands before each weight's role, such as "query/".
  std::string prefix;
  Dims shape;
  // The axes that the product sums over, and those that both the input and the result have.
  Ints summed_axes;
  Ints batch_axes;
};

// A kernel in any of Keras's modes. The layer computes product(x, values) / divisor * factor.
struct DenseKernel {
  Value* values = nullptr;
  // Each may be null. They broadcast against the product.
  Value* divisor = nullptr;
  Value* factor = nullptr;
  // Whether `quantization_config` may have the input rounded, and whether it is without one.
  bool may_round_input = false;
  bool rounds_input_by_default = false;
};

// The values of a quantized kernel are float32, and those of others have the layer's type.
DenseKernel ReadDenseKernel(LayerCall& call, const KernelForm& form);

// The kernel of a TernaryDense that is not quantized yet: it rounds its floats on each call.
DenseKernel RoundedToTernary(LayerCall& call, const Dims& shape);

// (levels - zero) * scale for a matrix whose groups lie along `axis`. The parameters are the
// weights NAME_scale and NAME_zero, and the groups those in `groups_role`.
Value* DequantizedInGroups(LayerCall& call, Value* levels, int64_t axis, const std::string& name,
                           const std::string& groups_role);

}  // namespace tf2onnx
