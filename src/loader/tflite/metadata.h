#pragma once

#include "loader/tflite/tflite_file.h"
#include "loader/tflite/tflite_model.h"

namespace tf2onnx {

// Fills in the notes and the appended files. `inputs` and `outputs` are those of the model's
// subgraph. Damaged metadata gives a warning, as the graph does not need it.
void ReadMetadata(const TfliteFile& file, const Values& inputs, const Values& outputs,
                  TfliteModel& model);

}  // namespace tf2onnx
