#pragma once

#include <functional>

#include "ir/graph.h"
#include "loader/tensorflow/function_library.h"

namespace tf2onnx {

// Marks the Identities that an IdentityN became.
inline constexpr const char* kPartOfIdentityN = "_part_of_identity_n";

// Replaces each function call by the body, whose nodes are named "call/node". The call's tensors
// keep their names, each on an Identity of its own, so that one can be used without the others;
// IdentityN is taken apart in the same way, and so are If, Case and While, which become flat
// control flow. A call that can't be inlined gets a defect.
void InlineCalls(Graph& graph, FunctionLibrary& functions,
                 const std::function<void(const Graph&)>& observe_body = nullptr);

// The outermost calls whose bodies held one of `nodes`. Each is a NoOp by now, which waits for all
// that the call does.
std::vector<Node*> CallsAround(Graph& graph, const std::vector<Node*>& nodes);

}  // namespace tf2onnx
