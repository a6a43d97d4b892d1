#pragma once

#include "ir/interface.h"
#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

// Our own op: (keys, values, query, default). Its attribute "table" is a TensorFlow op that can
// hold such a table.
inline constexpr const char* kFrozenLookup = "_FrozenLookup";

// Gives each lookup that the outputs need the contents of its table as inputs. Those come from the
// table's initializer, its vocabulary file or the checkpoint, and so from the whole graph. A lookup
// whose table has no known contents gets a defect.
void FreezeTables(SourceModel& model, const Interface& interface);

}  // namespace tf2onnx
