#pragma once

#include "loader/tflite/tflite_file.h"
#include "loader/tflite/tflite_model.h"

namespace tf2onnx {

// Fills in the graph, the tensors' indices and the variables of `model`, from its subgraph. A
// faulty operator or constant gets a defect. Returns the values of the tensors in each list of
// `wanted`.
std::vector<Values> ReadMainSubgraph(const TfliteFile& file, bool dequantize,
                                     const std::vector<Ints>& wanted, TfliteModel& model);

}  // namespace tf2onnx
