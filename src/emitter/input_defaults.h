#pragma once

#include <optional>

#include "ir/interface.h"

namespace tf2onnx {

// What an input of this type is if the caller leaves it out. The default of a feature is one row,
// which is repeated for a batch of fixed size.
std::optional<Tensor> DefaultFor(const Port& input, const Type& type);

}  // namespace tf2onnx
