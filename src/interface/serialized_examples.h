#pragma once

#include <string>
#include <vector>

#include "ir/interface.h"

// Where the serialized Examples of a graph come from, and what reads them.
namespace tf2onnx {

struct ExampleParser {
  const Node* node;
  // Whether it takes a vector of Examples, and not just one.
  bool takes_batch;
};

struct SerializedExamples {
  // The highest tensor that holds just these Examples. Usually it is an input.
  Value* tensor;
  // At most one is -1.
  Ints shape;
  // What the user calls that free size, if anything.
  std::string batch_name;
  std::vector<ExampleParser> parsers;
};

// Follows a tensor up through the ops that only reshape it.
Value* ExamplesBehind(Value* value, const ValueSet& cut = {});

// Those that the outputs need, or that are inputs. Fails on a parser in a loop or a branch.
std::vector<SerializedExamples> FindExamples(const Interface& interface);

// Fails if the outputs need more of these tensors than their shapes.
void RequireOnlyShapesRead(const Values& examples, const Interface& interface);

}  // namespace tf2onnx
