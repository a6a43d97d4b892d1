#pragma once

#include "base/log.h"
#include "ir/interface.h"

namespace tf2onnx {

// About inputs that nothing reads, and inputs and outputs of unknown rank.
void WarnAboutInterface(const Interface& interface, const Graph& graph, const Log& log);

}  // namespace tf2onnx
