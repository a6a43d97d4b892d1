#pragma once

#include <string>

#include "tf2onnx/convert.h"
#include "tf2onnx/export.h"
#include "tf2onnx/freeze.h"
#include "tf2onnx/inspect.h"
#include "tf2onnx/ops.h"

// Results as people read them.
namespace tf2onnx {

// A line of text behind a label of fixed width.
std::string Row(std::string_view label, std::string_view text);

std::string Summarize(const Conversion& conversion);
std::string Summarize(const Exported& exported);
std::string Summarize(const FrozenGraph& frozen);
std::string Summarize(const Inspection& inspection);
std::string ListNodes(const Inspection& inspection);
std::string ListOps(const std::vector<SupportedOp>& ops, const std::vector<RefusedOp>& refused);

}  // namespace tf2onnx
