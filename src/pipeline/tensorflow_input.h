#pragma once

#include "loader/tensorflow/tensorflow_model.h"
#include "normalize/normalize.h"
#include "pipeline/formats.h"

// GraphDefs, checkpoints, SavedModels and TensorFlow.js models as rows of the table of formats.
namespace tf2onnx {

NormalizeRequest NormalizeRequestOf(const Source& source, const InterfaceRequest& ports);

// What `inspect` says of a TensorFlow model; see InputFormat.
void CountTensorFlowNodes(const Graph& graph, Inspection& inspection);
void DescribeTensorFlowModel(SourceModel& source_model, const Source& source,
                             Inspection& inspection);
std::string ConvertCommandFor(const Source& source, const SourceModel& source_model,
                              const Inspection& inspection, const Refusal& refusal);

}  // namespace tf2onnx
