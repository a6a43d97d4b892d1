#pragma once

#include <functional>

#include "base/log.h"
#include "loader/source_model.h"
#include "normalize/normalize.h"
#include "tf2onnx/common.h"

// The first steps, which all commands share.
namespace tf2onnx {

// Sees the graph as the file has it, and then the body of each function that is inlined.
using GraphObserver = std::function<void(const Graph&)>;

// Loads the model that `source` names, with its calls inlined.
SourceModel OpenModel(const Source& source, const Log& log, const GraphObserver& observe = nullptr);

NormalizeRequest RequestOf(const Source& source);

// Fails, saying why, if there are no outputs to convert.
void RequireOutputs(const SourceModel& model, const Interface& interface);

// `given`, or else the model's name with `extension`. Fails if that is a file of the model.
std::string OutputPath(const std::string& given, const SourceModel& model,
                       std::string_view extension);

}  // namespace tf2onnx
