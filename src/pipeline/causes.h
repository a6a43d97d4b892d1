#pragma once

#include "ir/problem.h"
#include "tf2onnx/inspect.h"

// Sorts and groups problems for messages and reports.
namespace tf2onnx {

enum class Cause {
  kInternal,
  kInvalid,
  kVariable,
  kMissingInput,
  kUnsupported,
  kFollowsFromAnother
};

Problems WithCause(Problems problems, Cause cause);

// Counts the problems that differ only in their node, in the order of the graph.
std::vector<UnsupportedOp> Tally(const Problems& problems);
// The same as indented lines.
std::string LinesOf(const Problems& problems);

inline std::vector<UnsupportedOp> UnsupportedOps(const Problems& problems) {
  return Tally(WithCause(problems, Cause::kUnsupported));
}

}  // namespace tf2onnx
