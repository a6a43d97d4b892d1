#pragma once

#include "ir/interface.h"

namespace tf2onnx {

// A While carries everything that its body reads, also weights and handles. This makes a constant
// Enter of each loop variable that the body hands on unchanged.
void HoistLoopInvariants(Graph& graph, const Interface& interface);

}  // namespace tf2onnx
