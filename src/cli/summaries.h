#pragma once

#include <string>

#include "tf2onnx/convert.h"
#include "tf2onnx/freeze.h"
#include "tf2onnx/inspect.h"

// Results as people read them.
namespace tf2onnx {

std::string Summarize(const Conversion& conversion);
std::string Summarize(const FrozenGraph& frozen);
std::string Summarize(const Inspection& inspection);
std::string ListNodes(const Inspection& inspection);

}  // namespace tf2onnx
