#pragma once

#include <functional>

#include "base/log.h"
#include "loader/source_model.h"
#include "normalize/interface.h"
#include "tf2onnx/common.h"

namespace tf2onnx {

// Sees the graph as the file has it, and then the body of each function that is inlined.
using GraphObserver = std::function<void(const Graph&)>;

// Loads the model that `source` names, with its calls inlined.
SourceModel OpenModel(const Source& source, const Log& log, const GraphObserver& observe = nullptr);

InterfaceRequest RequestOf(const Source& source);

// Fails, saying why, if there are no outputs to convert.
void RequireOutputs(const SourceModel& model, const Interface& interface);

}  // namespace tf2onnx
