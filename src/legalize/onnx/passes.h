#pragma once

#include "base/log.h"
#include "ir/graph.h"
#include "ir/traversal.h"

namespace tf2onnx {

// The steps of LegalizeForOnnx() that work on a whole graph, in the order in which they run. Those
// that take a `model` visit its regions too; the others are passes, as in ir/pass.h.

// ONNX Runtime folds constants when it loads a model, even in a branch that is never taken, and
// refuses the model if that fails. So a constant index that is out of range, or a divisor of 0, is
// hidden from it. The node then fails only if it runs, as in TensorFlow.
void PostponeCertainFailures(Graph& model, const Log& log);

// ONNX Runtime's Sigmoid, Erf and Gelu are off by about 1e-7 however tiny the result is, and its
// Tanh can exceed 1. Replaces them with precise formulas where an output could show the error.
bool KeepTailsAndRanges(Graph& graph);

// Rewrites the single nodes that ONNX Runtime gets wrong for some inputs, such as empty ones.
bool AvoidKernelFaults(Graph& graph);

// ONNX Runtime 1.32 adds integers in float64, which rounds past 2^53 and saturates where TensorFlow
// wraps. Splits the terms of a sum that may get so large into digits, and sums those.
bool KeepIntegerSumsExact(Graph& graph);

// Below opset 14, a 0 in a Reshape's shape means "copy the input's size". Where a computed size may
// turn out 0, this first gives the input a size of 0 on that axis too.
bool GuardZeroSizes(Graph& graph, int opset, bool is_region);

// ONNX Runtime fuses nodes when it loads a model, and also fuses some that only resemble its
// patterns. This puts a harmless node between those. docs/accuracy.md lists the fusions.
bool GuardAgainstRewrites(Graph& graph, int opset);

// ONNX Runtime seeds a random op by its position in its own graph, so two similar loops or branches
// would draw the same numbers. If several graphs draw, this gives each op in a region its own seed.
void SeedRandomOpsInRegions(Graph& model);

// On a CPU, ONNX Runtime computes float16 in float32 and does not round between ops, which changes
// the result of a comparison, a Floor or a cast to integers. Forces the inputs of such nodes to be
// rounded. Returns them and the arithmetic above them, which the caller must put between Casts.
NodeSet RoundWhereItShows(Graph& graph);

// Like GuardAgainstRewrites(), for patterns with the Casts and Gathers that legalizing has added.
bool GuardFinalGraph(Graph& graph);

}  // namespace tf2onnx
