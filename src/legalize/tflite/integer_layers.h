#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "legalize/tflite/integer_ops.h"

// Convolutions and dense layers whose filter has 8 bits.
namespace tf2onnx {

// What the levels of one output channel are like, less their zero point.
struct ChannelSummary {
  int least = 0;
  int most = 0;
  int64_t sum_of_magnitudes = 0;
  // Whether -128 occurs twice, so close together that a kernel may add both products in 16 bits.
  bool may_overflow = false;
};

class IntegerLayers {
 public:
  // The layer on levels, with `shift` added to its bias unless that is empty. Null where no kernel
  // fits.
  Value* OnLevels(const IntegerCall& call, const std::vector<double>& shift);
  // The layer with a kernel that rounds float data to 8 bits on each run, or null.
  Value* Hybrid(Builder& b, const Node& layer);

 private:
  struct Filter;
  struct Reading {
    Tensor levels;
    Ints zeros;
    int64_t axis;
    std::vector<ChannelSummary> channels;
  };
  std::optional<Filter> FilterOf(const Node& layer);

  // By the hash of the levels, so that a filter of many layers is read once.
  absl::flat_hash_map<size_t, Reading> readings_;
};

// Only the kernels of uint8 take a filter with a zero point, and only those of int8 take one with a
// scale for each channel. Returns the type that suits more of the graph's weights.
DType TypeForLevels(const Graph& graph);

}  // namespace tf2onnx
