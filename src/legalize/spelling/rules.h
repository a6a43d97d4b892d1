#pragma once

#include "legalize/spelling/spelling.h"

namespace tf2onnx {

void AddArithmeticRules(SpellingRules& rules);
void AddLevelRules(SpellingRules& rules);
void AddMovementRules(SpellingRules& rules);
void AddOpaqueRules(SpellingRules& rules);

// Replaces an emitted node whose element type or broadcast the target lacks. Returns no values
// where the node can stay, and fails where nothing helps.
Values FitKernel(const Spelling& s);

// The pass "float16-models".
bool ComputeInFloat32(Graph& graph);

// Spells the Dequantize of float16 weights, which the rules leave so that layers see weights.
bool WidensHalves(const Node& node);
bool SpellHalfWeights(Graph& graph, std::string_view restoring_op);

// The pass "narrow-weights".
bool KeepWeightsNarrow(Graph& graph);
// Fewer weights than this take less space as floats than with the op that widens them.
inline constexpr int64_t kFewestNarrowWeights = 64;

// Null unless the op has more axes than its kernel takes, and can do with fewer.
Value* OnFewerAxes(const Spelling& s);

// The pass "empty-tensors".
bool AvoidEmptyTensors(Graph& graph);

// The pass "own-ranges".
bool RoundOwnRangesInFloats(Graph& graph);

// The rest are parts of the shared rules that a target's own rules build on.

// The axis of a Concat or a Gather, counted from the front.
int64_t AxisOf(const Spelling& s);
// `sizes` as a vector of int32. Null unless each is fixed or is one of the sizes of `x`.
Value* SizesFrom(const Spelling& s, Value* x, const Dims& sizes);
// `adjust_steps` may replace the steps of the StridedSlice.
Value* SpellSlice(const Spelling& s,
                  Value* (*adjust_steps)(Builder& b, Value* ends, Value* steps) = nullptr);
Value* SpellPad(const Spelling& s);
// Spells a MatMul, or a Gemm that is a MatMul and a bias, with the product `op`.
Value* SpellProduct(const Spelling& s, std::string_view op);
// `filter` is that of the ImageConvTranspose, with its axes in the target's order.
Value* SpellConvTranspose(const Spelling& s, Value* filter);

}  // namespace tf2onnx
