#pragma once

#include <limits>
#include <optional>

#include "ir/graph.h"

namespace tf2onnx {

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// min(max(x, low), high). A missing bound is -kUnbounded or kUnbounded.
struct Bounded {
  Value* x;
  double low;
  double high;
};

// Matches one Relu, Clip, Max or Min with constant bounds.
std::optional<Bounded> MatchBounded(const Value* value);

// Matches two of them in a row, if the first has no other user. `low` may be above `high`.
std::optional<Bounded> MatchBoundedTwice(const Value* value);

// Returns the x of max(x, 0), or null.
Value* Rectified(const Value* value);

// Matches a `gate` for which coefficient * gate is a hard sigmoid: it bounds x from 0 to
// 1 / coefficient, within the relative `tolerance`.
std::optional<Bounded> MatchHardSigmoid(const Value* gate, double coefficient, double tolerance);

}  // namespace tf2onnx
