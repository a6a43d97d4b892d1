#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "ir/tensor_map.h"
#include "onnx_ops/builder.h"

namespace tf2onnx {

// Where a spelled layer, or a lookup in a table, has its constant float32 weights.
struct WeightsInput {
  int64_t index = 1;
  // Of the result's channels, or of a table's rows.
  int64_t axis = 0;
  // Whether the runtime gains by rounding float data to 8 bits, to multiply it in integers.
  bool suits_rounded_data = false;
};
std::optional<WeightsInput> WeightsOf(const Node& node);

// Makes weights int8. Those that several nodes share, in any graph, are read and stored once.
class WeightStore {
 public:
  // False if any is infinite, NaN, or so large that it must be a mask.
  bool CanRound(const Node& node, const WeightsInput& input);

  // Puts a Dequantize of their levels in their place. `least_scales` is empty, or has a number for
  // each channel.
  void Round(Builder& b, Node& node, const WeightsInput& input, bool meets_rounded_data,
             const std::vector<double>& least_scales = {});

 private:
  struct Rounded {
    Tensor scales;
    Tensor levels;
  };
  struct Channels {
    Tensor weights;
    std::vector<float> peaks;
    std::vector<Rounded> versions;
  };
  Channels& ChannelsOf(const Node& node, const WeightsInput& input);

  TensorMap<std::map<int64_t, Channels*>> by_axis_;
  // Finds equal weights that have storages of their own, as a table and its transposed layer do.
  std::multimap<std::pair<int64_t, size_t>, Channels> by_peaks_;
};

// From this magnitude on, a constant is taken for a mask or a limit, and not for data.
inline constexpr double kMaskMagnitude = 1e4;

}  // namespace tf2onnx
