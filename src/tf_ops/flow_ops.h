#pragma once

#include "ir/graph.h"
#include "ir/traversal.h"

// TensorFlow's flat control flow. Each test also takes the op's "Ref" twin, and no node that has a
// defect.
namespace tf2onnx {

// Also _SwitchN, which chooses by an index.
bool IsSwitch(const Node& node);
bool IsMerge(const Node& node);
bool IsEnter(const Node& node);
bool IsExit(const Node& node);
bool IsNextIteration(const Node& node);

// For the Merge of a loop variable; else null.
Node* BackEdgeOf(const Node& merge);
// The Merge's other input.
Value* InitialValueOf(const Node& merge);
// For a Switch between a loop's body and its exit; else null.
Node* LoopCondOf(const Node& node);

// Only hands its first input into a branch or a loop.
bool IsGate(const Node& node);

// The same tensor as it was before any gates and Identities, but not from above a cut.
Value* OriginOf(Value* value, const ValueSet& cut = {});

}  // namespace tf2onnx
