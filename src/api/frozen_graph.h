#pragma once

#include "base/atomic_file.h"
#include "ir/interface.h"
#include "loader/tensorflow/tensorflow_model.h"
#include "tf2onnx/freeze.h"

namespace tf2onnx {

// For `freeze` and for `convert --output_frozen_graph`. The caller commits the file.
FrozenGraph WriteFrozenGraph(const TensorFlowModel& model, const Interface& interface,
                             AtomicFile& file);

}  // namespace tf2onnx
