#pragma once

#include <functional>

#include "base/log.h"
#include "loader/tensorflow/tensorflow_model.h"
#include "normalize/normalize.h"
#include "tf2onnx/common.h"

// The first steps, which all commands share.
namespace tf2onnx {

// Sees the graph as the file has it, and then the body of each function that is inlined.
using GraphObserver = std::function<void(const Graph&)>;

// Loads the model that `source` names, with its calls inlined.
TensorFlowModel OpenModel(const Source& source, const Log& log,
                          const GraphObserver& observe = nullptr);
// The same for a GraphDef in memory, which must outlive the model.
TensorFlowModel OpenGraphDef(std::string_view graph_def, const Source& source, const Log& log);

NormalizeRequest RequestOf(const Source& source);

// With the flags that change the ONNX model's names and layouts.
template <typename Options>
NormalizeRequest RequestWithPortsOf(const Options& options) {
  NormalizeRequest request = RequestOf(options.source);
  request.interface.inputs_as_nchw = options.inputs_as_nchw;
  request.interface.outputs_as_nchw = options.outputs_as_nchw;
  request.interface.rename_inputs = options.rename_inputs;
  request.interface.rename_outputs = options.rename_outputs;
  return request;
}

// Applies `patch`, a file, and normalizes. Fails where there are no outputs.
Interface PatchAndNormalize(TensorFlowModel& model, const std::string& patch,
                            const NormalizeRequest& request, const Log& log);

std::string FormatName(ModelFormat format);

// Fails, saying why, if there are no outputs to convert.
void RequireOutputs(const TensorFlowModel& model, const Interface& interface);

}  // namespace tf2onnx
