#pragma once

#include <functional>

#include "handlers/node_context.h"

// Samplers that try again until they accept. All values are vectors, and the floats are float64.
namespace tf2onnx {

// Broadcasts a parameter to the shape of the samples, and flattens it.
Value* ForEachSample(Builder& b, Value* parameter, Value* shape);

struct Attempt {
  Value* samples;
  Value* accepted;
  // For the next round of those that are not accepted.
  Values state = {};
};

struct SamplingRound {
  // Scalars: how many rounds came before, and how many attempts they made together.
  Value* number;
  Value* earlier_attempts;
  // Each has an element for each sample that is still missing.
  Values state;
};

// `state` starts with an element for each sample. A round works only on those that are missing.
Value* SampleUntilAccepted(
    NodeContext& node, const Values& state,
    const std::function<Attempt(NodeContext&, const SamplingRound&)>& attempt);

// The method of Marsaglia and Tsang. `boost` is a second uniform number, used for alpha below 1.
// An alpha that is not finite or far below 0 is accepted at once.
Attempt GammaAttempt(Builder& b, Value* alpha, Value* normal, Value* uniform, Value* boost);
// The cube root of its candidate, up to a factor. Only a positive one can be accepted.
Value* GammaRoot(Builder& b, Value* alpha, Value* normal);

// Hörmann's transformed rejection from two uniform numbers, for a mean from this one on.
inline constexpr double kLowestTransformedMean = 10;
Attempt PoissonAttempt(NodeContext& node, Value* rate, Value* u, Value* v);
// The chance is at most 1/2.
Attempt BinomialAttempt(Builder& b, Value* count, Value* chance, Value* u, Value* v);

}  // namespace tf2onnx
