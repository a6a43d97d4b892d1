#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/atomic_file.h"
#include "ir/tensor.h"

namespace tf2onnx {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

// NumPy's archive of arrays, marked as a file of state. The caller commits the file.
void WriteNpz(const NamedTensors& tensors, AtomicFile& file);

}  // namespace tf2onnx
