#pragma once

#include "pipeline/formats.h"
#include "tf2onnx/export.h"

// ONNX files as a row of the table of formats.
namespace tf2onnx {

const Emitter& EmitterOf(ExportFormat format);

InterfaceRequest InterfaceRequestOf(const ExportOptions& options);

// The flags of `inspect` or `verify` that apply to ONNX. Fails on any other.
ExportOptions OnnxOptionsOf(const Source& source);

}  // namespace tf2onnx
