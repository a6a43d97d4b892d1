#pragma once

#include "handlers/registry.h"

// What ONNX Runtime's attention ops share. "By heads" is the shape [batch, heads, length, size].
namespace tf2onnx {

// A positive attribute.
int64_t HeadCount(const NodeContext& node, std::string_view attribute);
// Fails unless the last size is known.
int64_t FixedWidth(const Value* x);

// From [batch, length, heads * size] to [batch, length, heads, size].
Value* WithHeadAxis(Builder& b, Value* x, int64_t heads);
Value* SplitIntoHeads(Builder& b, Value* x, int64_t heads);

// The scaled products of queries and keys by heads. Neighbouring heads of the queries may share one
// of the keys.
Value* AttentionScores(const NodeContext& node, Value* queries, Value* keys);
// The weighted sums of values by heads, as [batch, length, heads * size].
Value* WeightedValues(Builder& b, Value* weights, Value* values);

// What to add to the scores so that they count only where `attended` holds. It is finite, as
// LiteRT's sums lose infinity. `otherwise` is a float32 or float64 that is added where it holds.
Value* HidingBias(Builder& b, Value* attended, Value* otherwise);

// Turns pairs among the first elements of each head by the angles that the tables have for
// `places`, which broadcasts over the first three axes of `x`.
Value* RotatedHeads(Builder& b, Value* x, Value* places, Value* cosines, Value* sines,
                    bool interleaved);

}  // namespace tf2onnx
