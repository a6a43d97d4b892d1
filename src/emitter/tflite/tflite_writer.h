#pragma once

#include "base/atomic_file.h"
#include "emitter/export_names.h"

namespace tf2onnx {

// Writes a graph of TFLite's ops, with a subgraph for each region. The weights lie outside the
// FlatBuffer if `weights_outside` is set, or if it can't hold them. The caller commits the file.
ExportedModel WriteTfliteModel(const Graph& graph, bool weights_outside, AtomicFile& file,
                               const Log& log);

}  // namespace tf2onnx
