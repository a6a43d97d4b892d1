#pragma once

#include "ir/graph.h"
#include "ir/traversal.h"

// TensorFlow's flat control flow. Each test also accepts the op's "Ref" variant, and is false for a
// node that has a defect.
namespace tf2onnx {

// Also _SwitchN, which chooses by an index.
bool IsSwitch(const Node& node);
bool IsMerge(const Node& node);
bool IsEnter(const Node& node);
bool IsExit(const Node& node);
bool IsNextIteration(const Node& node);

// The NextIteration that feeds a loop variable's Merge; null for any other node.
Node* BackEdgeOf(const Node& merge);
// The other input of that Merge.
Value* InitialValueOf(const Node& merge);
// The LoopCond of a Switch that chooses between a loop's body and its exit; otherwise null.
Node* LoopCondOf(const Node& node);

// A gate is a Switch or an Enter. It only forwards its first input into a branch or a loop.
bool IsGate(const Node& node);

// Follows a tensor back through gates and Identities, and stops at any value in `cut`.
Value* OriginOf(Value* value, const ValueSet& cut = {});

}  // namespace tf2onnx
