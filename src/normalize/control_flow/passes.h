#pragma once

#include "ir/interface.h"

namespace tf2onnx {

// Replaces each conditional with a constant predicate by the branch that is taken, as after
// `--constant is_training=false`.
void TakeConstantBranches(Graph& graph, Interface& interface);

// A While passes everything that its body reads as a loop variable, even weights and handles. This
// replaces each variable that the body leaves unchanged by a constant Enter.
void HoistLoopInvariants(Graph& graph, const Interface& interface);

}  // namespace tf2onnx
