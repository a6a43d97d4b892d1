#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/atomic_file.h"
#include "ir/tensor.h"

namespace tf2onnx {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

// Writes a .npz archive, with a mark that identifies it as our state file. The caller commits it.
void WriteNpz(const NamedTensors& tensors, AtomicFile& file);

}  // namespace tf2onnx
