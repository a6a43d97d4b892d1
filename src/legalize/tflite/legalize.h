#pragma once

#include "legalize/spelling/spelling.h"

namespace tf2onnx {

// The passes that run before LegalizeForTflite().
std::vector<Pass> PassesForTflite(const TargetOptions& options);

// Turns the graph into TFLite's ops. It can be written if there are no problems.
Problems LegalizeForTflite(Graph& graph, const TargetOptions& options);

// Parts of it that have a file of their own.

void AddTfliteBitRules(SpellingTarget& target);
void AddTfliteSuppressionRule(SpellingTarget& target);
void AddTfliteFunctionRules(SpellingTarget& target);
void AddTfliteLayerRules(SpellingTarget& target);

// The pass "rounding-layers".
bool MakeRoundingLayers(Graph& graph);

// The pass "paired-pixels".
bool PairPixels(Graph& graph);

// The pass "gpu-forms".
bool ChooseGpuForms(Graph& graph);

// The passes "narrow-doubles" and "spare-rows".
bool NarrowDoubles(Graph& graph);
bool AddSpareRows(Graph& graph);

// The pass "fuse-layers".
bool FuseIntoTfliteLayers(Graph& graph);

}  // namespace tf2onnx
