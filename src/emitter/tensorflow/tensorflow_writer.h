#pragma once

#include "base/atomic_file.h"
#include "emitter/export_names.h"
#include "emitter/tensorflow/saved_model_folder.h"

namespace tf2onnx {

// The attribute of a node that lists OnnxLabelOf() its outputs. The first node always has it.
inline constexpr const char* kOnnxValuesAttribute = "_onnx_values";
// So this much of a file's beginning tells whether it was exported.
inline constexpr size_t kMarkedBytes = 1 << 16;

// These write a graph of TensorFlow's ops, with the weights as constants. The caller commits the
// files. A SavedModel has variables instead if `has_variables` is set, or if they are too large.
ExportedModel WriteSavedModel(Graph& graph, bool has_variables, SavedModelFolder& folder,
                              const Log& log);
ExportedModel WriteLabelledGraphDef(Graph& graph, AtomicFile& file, const Log& log);

// A GraphDef that does not tell of an ONNX model, so `verify` takes it for a source.
ExportedModel WriteUnlabelledGraphDef(Graph& graph, AtomicFile& file);

}  // namespace tf2onnx
