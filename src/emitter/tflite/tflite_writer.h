#pragma once

#include "base/atomic_file.h"
#include "emitter/export_names.h"

namespace tf2onnx {

// Writes a graph of TFLite's ops, each of whose outputs is a value of its own. The caller commits
// the file.
ExportedModel WriteTfliteModel(const Graph& graph, AtomicFile& file);

}  // namespace tf2onnx
