#pragma once

#include "legalize/spelling/spelling.h"

namespace tf2onnx {

// The passes that run before LegalizeForTensorFlow().
std::vector<Pass> PassesForTensorFlow(const TargetOptions& options);

// Turns the graph into TensorFlow's ops. It can be written if there are no problems.
Problems LegalizeForTensorFlow(Graph& graph, const TargetOptions& options);

// Parts of it that have a file of their own.

// These give an If or a Loop the form of TensorFlow's. The regions are spelled afterwards.
Values SpellIf(const Spelling& s);
Values SpellLoop(const Spelling& s);

// The pass "shielding".
bool ShieldFromTensorFlow(Graph& graph);

}  // namespace tf2onnx
