#pragma once

#include "ir/graph.h"

// What a TensorFlow node is for, as far as finding a model's inputs and outputs needs to know.
namespace tf2onnx {

// Our own op: (keys, values, query, default). Its attribute "table" is a TensorFlow op that can
// hold such a table.
inline constexpr const char* kFrozenLookup = "_FrozenLookup";

// A Placeholder without a default.
bool IsPlaceholder(const Node& node);
// Takes the next batch from an iterator, a queue or a staging area.
bool IsBatchSource(const Node& node);
// Whether the user is meant to feed this node's outputs.
bool IsInputSource(const Node& node);
// Draws uniform or normal values.
bool IsRandomSource(const Node& node);
// Draws from any distribution, or shuffles or crops at random.
bool DrawsAtRandom(const Node& node);
// Its result does not depend on the elements of its input.
bool ReadsOnlyShape(const Node& node);
// Cuts strings between any bytes, so that its results need not be UTF-8.
bool SplitsCharacters(const Node& node);
bool IsVariable(const Node& node);
// Applies gradients to variables.
bool IsOptimizerStep(const Node& node);
// Computes or applies gradients.
bool IsTrainingStep(const Node& node);
bool IsLoss(const Node& node);
// Saves, restores, initializes, logs, checks, or fills an input pipeline.
bool IsHousekeeping(const Node& node);

}  // namespace tf2onnx
