#pragma once

#include <optional>
#include <string>

#include "ir/graph.h"

namespace tf2onnx {

// What an input that --features-as-inputs has made stands for. Its placeholder carries this.
struct FeaturePart {
  // The source tensor with the serialized Examples, and its sizes; one of them may be -1.
  std::string examples;
  Ints examples_shape;
  std::string key;
  // "values"; "lengths", which counts the values of each row or step; or "steps", which counts the
  // steps of each row.
  std::string part;
  // It is a feature list of a SequenceExample.
  bool has_steps = false;
  // The values of all rows are one vector.
  bool is_ragged = false;
  // Whether its first axis has one entry for each Example.
  bool has_batch_axis = false;
  // Whether TensorFlow rejects an Example that lacks it.
  bool is_required = false;

  void WriteTo(Node& placeholder) const;
  static std::optional<FeaturePart> Of(const Node& node);
};

}  // namespace tf2onnx
