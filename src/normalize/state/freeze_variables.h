#pragma once

#include "base/log.h"
#include "interface/state_ports.h"
#include "ir/interface.h"
#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

// Turns the variables that the outputs need into constants, and their writes into data flow. A
// variable without a value gets a defect. Fails if state has to be exposed and can't be.
void FreezeVariables(TensorFlowModel& model, const VariableKeys& keys, Interface& interface,
                     ExposedState exposed, const Log& log);

// Passes the keys and values of its table to each lookup that the outputs need. They come from the
// table's initializer, its vocabulary file or the checkpoint, so this looks at the whole graph. A
// lookup whose table has no known contents gets a defect.
void FreezeTables(TensorFlowModel& model, const Interface& interface);

}  // namespace tf2onnx
