#pragma once

#include "loader/tflite/tflite_file.h"
#include "loader/tflite/tflite_model.h"

namespace tf2onnx {

// The values of a subgraph's own inputs and outputs, and of those that its signature lists.
struct SubgraphPorts {
  Values inputs;
  Values outputs;
  Values signature_inputs;
  Values signature_outputs;
};

// Fills in the graph, the tensors' indices and the variables of `model`, from its subgraph. A
// faulty operator or constant gets a defect. There may be no signature.
SubgraphPorts ReadMainSubgraph(const TfliteFile& file, bool dequantize,
                               const tflite::SignatureDef* signature, TfliteModel& model);

}  // namespace tf2onnx
