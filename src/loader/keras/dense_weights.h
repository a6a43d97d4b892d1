#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "keras_ops/python_json.h"
#include "keras_ops/version.h"

namespace tf2onnx {

// The roles of the weights of a Dense, an EinsumDense, an Embedding or one of their kin, in the
// order that the file stores them. `stored` is their number in a .keras file, or else -1.
std::vector<std::string> DenseWeightRoles(std::string_view layer_class, const KerasJson& config,
                                          const KerasVersion& version, int64_t stored);

}  // namespace tf2onnx
