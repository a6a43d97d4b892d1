#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"

// What the ops that parse tf.Examples and SequenceExamples take out of them.
namespace tf2onnx {

struct ParsedFeature {
  enum class Form : uint8_t {
    kFixed,
    // Dense, and padded to the longest row of the batch.
    kPadded,
    kSparse,
    kRagged,
  };

  std::string key;
  Form form = Form::kFixed;
  // It is a feature list of a SequenceExample. Those that are dense are padded.
  bool has_steps = false;
  DType dtype = DType::kUnknown;
  // Of a dense one, without the axes of the batch and the padding.
  Ints shape;
  bool is_required = false;
  // With that shape. Missing for a default that is not constant, too.
  std::optional<Tensor> default_value;
  // Dense: the values, and perhaps the numbers of steps. Sparse: indices, values and shape. Ragged:
  // the values, and the splits from the outside in.
  Values tensors;

  bool is_dense() const { return form == Form::kFixed || form == Form::kPadded; }
  // As in "the indices of tags".
  std::string DescribeTensor(size_t position) const;
};

bool ParsesExamples(const Node& node);
// The rank of the serialized input, if the op takes only one.
std::optional<int64_t> RankOfExamples(const Node& parser);
// Fails if the node is invalid, or its keys are not constant.
std::vector<ParsedFeature> FeaturesOf(const Node& parser);

}  // namespace tf2onnx
