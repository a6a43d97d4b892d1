#pragma once

#include "pipeline/formats.h"

// The first steps, which all commands share.
namespace tf2onnx {

// Where `bytes` are given, they take the place of the files, and must outlive the model.
std::unique_ptr<SourceModel> OpenModel(const InputFormat& format, const Source& source,
                                       const Log& log, const GraphObserver& observe = nullptr,
                                       std::optional<std::string_view> bytes = std::nullopt);

// InputFormat::expand for a format that has nothing to inline.
void ObserveRegions(SourceModel& model, const Source& source, const Log& log,
                    const GraphObserver& observe);

InterfaceRequest InterfaceRequestOf(const Source& source);

// With the flags of `convert` or `verify` that change the ports' names and layouts.
template <typename Options>
InterfaceRequest RequestWithPortsOf(const Options& options) {
  InterfaceRequest request = InterfaceRequestOf(options.source);
  request.inputs_as_nchw = options.inputs_as_nchw;
  request.outputs_as_nchw = options.outputs_as_nchw;
  request.rename_inputs = options.rename_inputs;
  request.rename_outputs = options.rename_outputs;
  return request;
}

// Applies --patch, and prepares the model for lowering. Fails where there are no outputs.
Interface PatchAndPrepare(const InputFormat& format, SourceModel& model, const Source& source,
                          const InterfaceRequest& request, const Log& log);

// Fails, saying why, if there are no outputs to convert.
void RequireOutputs(const SourceModel& model, const Interface& interface);

}  // namespace tf2onnx
