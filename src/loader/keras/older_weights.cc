#include "loader/keras/older_weights.h"

#include "absl/strings/match.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/tensor_math.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

void RequireRank(const StoredWeight& weight, int64_t rank) {
  if (weight.value.rank() != rank || !IsFloat(weight.value.dtype()))
    FailInvalid("its ", weight.name, " is ", ToString(weight.value.type()));
}

// Keras 1 has a kernel, a recurrent kernel and a bias for each gate, and the LSTM's gates in the
// order input, cell, forget, output.
void JoinGates(Layer& layer) {
  const Ints gates = layer.op == "GRU" ? Ints{0, 1, 2} : Ints{0, 2, 1, 3};
  std::vector<StoredWeight> joined;
  for (const int64_t kind : {0, 1, 2}) {
    const StoredWeight& first = layer.weights[kind];
    RequireRank(first, kind == 2 ? 1 : layer.op == "ConvLSTM2D" ? 4 : 2);
    std::vector<Tensor> parts;
    for (const int64_t gate : gates) {
      parts.push_back(layer.weights[3 * gate + kind].value);
      if (!SameType(parts.back().type(), first.value.type()))
        FailInvalid("its gates differ in shape");
    }
    joined.push_back({first.name, Concatenated(parts, first.value.rank() - 1)});
  }
  layer.weights = std::move(joined);
}

// cuDNN keeps each gate's matrix row by row for the other operand, and two biases.
void UpgradeCudnnWeights(Layer& layer) {
  const int64_t gates = layer.op == "GRU" ? 3 : 4;
  for (const int index : {0, 1}) {
    RequireRank(layer.weights[index], 2);
    Tensor& matrix = layer.weights[index].value;
    const Ints shape = matrix.shape();
    if (shape[1] % gates != 0) FailInvalid("its gates differ in shape");
    const int64_t units = shape[1] / gates;
    const Tensor by_gate = Transposed(matrix.Reshaped({shape[0], gates, units}), {1, 0, 2});
    matrix = Transposed(by_gate.Reshaped({gates, units, shape[0]}), {2, 0, 1}).Reshaped(shape);
  }
  RequireRank(layer.weights[2], 1);
  Tensor& bias = layer.weights[2].value;
  if (bias.size() % 2 != 0) FailInvalid("its bias has an odd size");
  bias = bias.Reshaped({2, bias.size() / 2});
  if (layer.op == "LSTM")
    bias = ComputeReduction("ReduceSum", bias, {0}).value_or(bias).Reshaped({bias.size() / 2});
}

// Keras 1 has a 1-D kernel as a 2-D one, and with channels first the filters come first.
void UpgradeKernelOfKeras1(Layer& layer) {
  StoredWeight& kernel = layer.weights[0];
  RequireRank(kernel, layer.op == "Conv3D" ? 5 : 4);
  const Ints shape = kernel.value.shape();
  const bool has_filters_first = layer.op == "Conv1D"
                                     ? shape[1] != 1 || layer.config["filters"] != shape[3] ||
                                           layer.config["kernel_size"] != shape[0]
                                     : layer.config["data_format"] == "channels_first";
  if (has_filters_first) {
    Ints order = Iota(2, kernel.value.rank());
    order.insert(order.end(), {1, 0});
    kernel.value = Transposed(kernel.value, order);
  }
  const Ints sizes = kernel.value.shape();
  if (layer.op == "Conv1D" && sizes[1] == 1)
    kernel.value = kernel.value.Reshaped({sizes[0], sizes[2], sizes[3]});
}

void FlipKernel(Tensor& kernel) {
  for (int64_t axis = 0; axis + 2 < kernel.rank() && kernel.size() > 0; ++axis) {
    Ints backwards = Iota(0, kernel.shape()[axis]);
    std::ranges::reverse(backwards);
    kernel = Gathered(kernel, backwards, {std::ssize(backwards)}, axis);
  }
}

bool AllItems(const KerasJson& setting, bool (*test)(int64_t)) {
  return std::ranges::all_of(setting, [&](const KerasJson& item) {
    return item.is_number_integer() && test(item.get<int64_t>());
  });
}

// Only then do all backends pad alike.
bool PadsEvenly(KerasJson config) {
  return config["padding"] != "same" ||
         (AllItems(config["kernel_size"], [](int64_t size) { return size % 2 == 1; }) &&
          AllItems(config["pool_size"], [](int64_t size) { return size % 2 == 1; }) &&
          AllItems(config["strides"], [](int64_t step) { return step == 1; }));
}

}  // namespace

void UpgradeWeights(Layer& layer, const KerasVersion& version, const std::string& backend) {
  const bool is_plain_convolution = IsOneOf(layer.op, {"Conv1D", "Conv2D", "Conv3D"});
  const bool convolves = absl::StrContains(layer.op, "Conv");
  if (layer.stored_class.starts_with("CuDNN") && layer.weights.size() == 3)
    UpgradeCudnnWeights(layer);
  if (!version.IsAtLeast(2)) {
    if (IsOneOf(layer.op, {"ConvLSTM2D", "GRU", "LSTM"})) JoinGates(layer);
    if (is_plain_convolution) UpgradeKernelOfKeras1(layer);
    if (layer.op == "ConvLSTM2D" && layer.config["data_format"] == "channels_first")
      FailUnsupported("with channels first, this layer of Keras 1 is not converted");
    if (backend.empty() && convolves)
      FailUnsupported("the file does not tell whether Theano wrote it, which flips kernels");
  }
  if (!IsOneOf(backend, {"cntk", "theano"}) ||
      !(convolves || absl::StrContains(layer.op, "Pooling")))
    return;
  if (!PadsEvenly(layer.config) || (convolves && !is_plain_convolution))
    FailUnsupported("the backend '", backend, "' places its windows otherwise than TensorFlow");
  if (backend == "theano" && convolves) FlipKernel(layer.weights[0].value);
}

std::string BackendOf(const KerasFiles& files, const KerasVersion& version) {
  if (!files.backend.empty() || version.IsAtLeast(2) || files.groups.empty()) return files.backend;
  const std::string& name = files.groups[0].weights.at(0).name;
  if (name.ends_with(":0")) return "tensorflow";
  return name.starts_with("param_") ? "" : "theano";
}

}  // namespace tf2onnx
