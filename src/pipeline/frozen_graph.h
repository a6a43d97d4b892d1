#pragma once

#include "pipeline/formats.h"

namespace tf2onnx {

// For a TensorFlow model. The caller commits the file.
FrozenGraph WriteFrozenGraph(const SourceModel& model, const Interface& interface,
                             AtomicFile& file);

// The same for a model of other ops, which are spelled in TensorFlow's as `export` does it.
FrozenGraph ExportFrozenGraph(const SourceModel& model, const Interface& interface,
                              AtomicFile& file);

// Fails if the model keeps state that can't be made an input and an output. The frozen graph would
// set such a variable anew at the start of each run.
void RefuseKeptVariables(const SourceModel& model, const Interface& interface);

}  // namespace tf2onnx
