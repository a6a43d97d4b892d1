#pragma once

#include "ir/interface.h"
#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

// Gives each lookup that the outputs need the contents of its table as inputs. Those come from the
// table's initializer, its vocabulary file or the checkpoint, and so from the whole graph. A lookup
// whose table has no known contents gets a defect.
void FreezeTables(TensorFlowModel& model, const Interface& interface);

}  // namespace tf2onnx
