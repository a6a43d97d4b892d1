#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What --quantize asks for, and what it did: see docs/quantizing.md.
namespace tf2onnx {

enum class QuantizeMode { kDynamic, kInt8 };

// "dynamic" or "int8".
std::string_view NameOf(QuantizeMode mode);

// How far a tensor of the quantized model is from that of the float model, over all samples.
struct TensorError {
  // The ONNX value that it stands for. Empty if there is none.
  std::string name;
  // The root mean square of the difference, as a part of the float values' standard deviation. For
  // integers, the share that differs. nullopt if the tensor is empty, or never has the same shape.
  std::optional<double> error;
  std::optional<double> absolute_error;
};

struct LayerError {
  // The ONNX node that it was made from, and its op in the exported model.
  std::string node;
  std::string op;
  TensorError result;
  // The part of the error that its inputs did not have yet.
  double added_error = 0;
};

struct Quantized {
  QuantizeMode mode = QuantizeMode::kDynamic;
  // The layers and tables whose weights are now int8.
  int64_t weight_count = 0;
  // These two are for kInt8: the operators that compute in int8, and by op those that stay float.
  int64_t integer_op_count = 0;
  std::map<std::string, int64_t> float_ops;
  // The rest needs samples.
  int64_t sample_count = 0;
  // The share of each inner tensor's values that lie beyond its levels, at each end.
  double clipped_share = 0;
  std::vector<TensorError> outputs;
  // In the order of computing.
  std::vector<LayerError> layers;
};

}  // namespace tf2onnx
