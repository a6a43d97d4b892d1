#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"

namespace tf2onnx {

// Why a node of the source model can't be converted.
struct Problem {
  Problem(const Node& at, Error why)
      : node(at.name), op(at.op), error(std::move(why)), source(&at) {}
  // For the stages after lowering, which know only the source node's name.
  Problem(std::string name, Error why) : node(std::move(name)), error(std::move(why)) {}

  ErrorKind kind() const { return error.kind(); }

  std::string node;
  std::string op;
  Error error;
  // Null until the pipeline has looked the name up, and where the name is that of a port.
  const Node* source = nullptr;
};

using Problems = std::vector<Problem>;

}  // namespace tf2onnx
