#pragma once

#include <functional>

#include "ir/graph.h"
#include "loader/tensorflow/function_library.h"

namespace tf2onnx {

// Marks the Identities that an IdentityN became.
inline constexpr const char* kPartOfIdentityN = "_part_of_identity_n";

// Replaces each function call by the function's body, whose nodes are named "call/node". Each
// result keeps its name on a separate Identity, so that it can be used without the others.
// IdentityN is split in the same way, and If, Case and While become Switch, Merge, Enter and Exit.
// A call that can't be inlined gets a defect.
void InlineCalls(Graph& graph, FunctionLibrary& functions,
                 const std::function<void(const Graph&)>& observe_body = nullptr);

// The outermost inlined calls that contained any of `nodes`. Each is now a NoOp that runs after
// everything in the call.
std::vector<Node*> CallsAround(Graph& graph, const std::vector<Node*>& nodes);

}  // namespace tf2onnx
