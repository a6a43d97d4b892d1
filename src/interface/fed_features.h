#pragma once

#include <string>
#include <vector>

#include "base/name_pool.h"
#include "interface/parsed_features.h"
#include "interface/serialized_examples.h"

namespace tf2onnx {

// One feature of some Examples, which several parsers may read.
struct FedFeature {
  struct Reading {
    ParsedFeature parsed;
    bool is_batch;
  };
  const SerializedExamples* examples;
  // The first decides the form of the inputs.
  std::vector<Reading> readings;
  bool is_needed = false;
  // Missing if the parsers disagree on it.
  std::optional<Tensor> default_value;
  // Whether one of the parsers demands it.
  bool is_required = false;
  // For the values, and then for the counts from the inside out.
  std::vector<Port> ports;

  const ParsedFeature& parsed() const { return readings[0].parsed; }
};

// Sorted by Examples and by key. Fails if needed tensors take one feature in forms that differ.
std::vector<FedFeature> GatherFeatures(const std::vector<SerializedExamples>& all_examples,
                                       const ValueSet& needed);

// Adds the placeholders. `names` has those of the model's other inputs.
void AddFeaturePorts(std::vector<FedFeature>& features, NamePool names, Graph& graph);

}  // namespace tf2onnx
