#pragma once

#include "base/atomic_file.h"
#include "emitter/export_names.h"

namespace tf2onnx {

// The attribute of a node that lists OnnxLabelOf() its outputs. The first node always has it.
inline constexpr const char* kOnnxValuesAttribute = "_onnx_values";
// So this much of a file's beginning tells whether it was exported.
inline constexpr size_t kMarkedBytes = 1 << 16;

// Writes a graph of TensorFlow's ops as a GraphDef, or as the saved_model.pb of a SavedModel, with
// the weights as constants. The caller commits the file.
ExportedModel WriteTensorFlowModel(const Graph& graph, bool as_saved_model, AtomicFile& file);

// A GraphDef that does not tell of an ONNX model, so `verify` takes it for a source.
ExportedModel WriteUnlabelledGraphDef(const Graph& graph, AtomicFile& file);

}  // namespace tf2onnx
