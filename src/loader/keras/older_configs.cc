#include "loader/keras/older_configs.h"

#include "absl/strings/str_replace.h"
#include "ir/match.h"
#include "keras_ops/built_ins.h"
#include "loader/keras/python_values.h"

namespace tf2onnx {
namespace {

void RenameKey(KerasJson& config, const char* from, const char* to) {
  if (!config.contains(from)) return;
  config[to] = std::move(config[from]);
  config.erase(from);
}

void DropKeys(KerasJson& config, std::initializer_list<const char*> keys) {
  for (const char* key : keys) config.erase(key);
}

void JoinKeys(KerasJson& config, std::initializer_list<const char*> parts, const char* whole) {
  if (!config.contains(*parts.begin())) return;
  KerasJson list = KerasJson::array();
  for (const char* part : parts) list.push_back(config[part]);
  DropKeys(config, parts);
  config[whole] = std::move(list);
}

void RefuseLayer(Layer& layer, const std::string& why) {
  layer.defect = Error(ErrorKind::kUnsupported, why);
}

// One class had all the modes that later became layers.
void UpgradeMerge(Layer& layer) {
  static const std::map<std::string, const char*> kClasses = {
      {"ave", "Average"}, {"concat", "Concatenate"}, {"dot", "Dot"},
      {"max", "Maximum"}, {"mul", "Multiply"},       {"sum", "Add"}};
  KerasJson& config = layer.config;
  const auto found = kClasses.find(TextOf(config, "mode"));
  if (TextOf(config, "mode_type") != "raw") {
    layer.RefuseAsCode("its mode is a function");
  } else if (config.contains("layers")) {
    RefuseLayer(layer, "it joins Sequential models, which is not converted");
  } else if (found == kClasses.end() || !config["output_mask"].is_null()) {
    RefuseLayer(layer, "its mode is not converted");
  } else {
    layer.op = found->second;
    if (layer.op == "Concatenate") RenameKey(config, "concat_axis", "axis");
    if (layer.op == "Dot") RenameKey(config, "dot_axes", "axes");
    DropKeys(config, {"arguments", "concat_axis", "dot_axes", "mode", "mode_type",
                      "output_mask_type", "output_shape", "output_shape_type"});
  }
}

void UpgradeFromKeras1(Layer& layer, const KerasVersion& version) {
  KerasJson& config = layer.config;
  layer.op = absl::StrReplaceAll(
      layer.op,
      {{"AtrousConvolution", "Conv"}, {"Convolution", "Conv"}, {"TimeDistributedDense", "Dense"}});
  // clang-format off
  for (const auto& [from, to] : std::initializer_list<std::pair<const char*, const char*>>{
      {"atrous_rate", "dilation_rate"}, {"bias", "use_bias"}, {"border_mode", "padding"},
      {"filter_length", "kernel_size"}, {"inner_activation", "recurrent_activation"},
      {"length", "size"}, {"nb_filter", "filters"}, {"p", "rate"}, {"pool_length", "pool_size"},
      {"sigma", "stddev"}, {"stride", "strides"}, {"subsample", "strides"},
      {"subsample_length", "strides"}}) {
    RenameKey(config, from, to);
  }
  // clang-format on
  JoinKeys(config, {"nb_row", "nb_col"}, "kernel_size");
  JoinKeys(config, {"kernel_dim1", "kernel_dim2", "kernel_dim3"}, "kernel_size");
  if (config.contains("dim_ordering"))
    config["data_format"] = config["dim_ordering"] == "th" ? "channels_first" : "channels_last";
  if (config.contains("input_dtype")) config["dtype"] = config["input_dtype"];
  DropKeys(config, {"consume_less", "dim_ordering", "dropout_U", "dropout_W", "forget_bias_init",
                    "init", "inner_init", "input_dtype", "input_length"});
  if (layer.op != "Embedding") {
    RenameKey(config, "output_dim", "units");
    config.erase("input_dim");
  }
  if (layer.op == "ZeroPadding2D" && config["padding"].is_array() &&
      config["padding"].size() == 4) {
    const KerasJson sides = config["padding"];
    config["padding"] = {{sides[0], sides[1]}, {sides[2], sides[3]}};
  }
  if (layer.op == "BatchNormalization") {
    // Before 1.1 the last weight was at times the deviation, and at times the variance.
    if (config["mode"] != 0 || !version.IsAtLeast(1, 1))
      RefuseLayer(layer, "only mode 0 of Keras 1.1 and later has a known meaning");
    DropKeys(config, {"beta_init", "gamma_init", "mode"});
  }
  if (IsOneOf(layer.op, {"Deconvolution2D", "Highway", "MaxoutDense", "ParametricSoftplus", "SReLU",
                         "SeparableConv2D", "LocallyConnected1D", "LocallyConnected2D"}))
    RefuseLayer(layer, "this layer of Keras 1 is not converted");
}

// They are the plain layers with fixed activations, and another layout of the weights.
void UpgradeCudnn(Layer& layer) {
  layer.op.erase(0, std::string_view("CuDNN").size());
  layer.config["activation"] = "tanh";
  layer.config["recurrent_activation"] = "sigmoid";
  if (layer.op == "GRU") layer.config["reset_after"] = true;
}

// Keras outside TensorFlow sampled from the corners. TensorFlow changed to the pixels' centers
// between releases whose files all say "2.2.4-tf".
const char* PixelCentersOf(const KerasVersion& version) {
  if (version.is_standalone) return "corner";
  return version.IsAtLeast(2, 3) ? "half" : "unknown";
}

}  // namespace

void UpgradeConfig(Layer& layer, const KerasVersion& version) {
  KerasJson& config = layer.config;
  if (layer.op != "InputLayer") config.erase("input_shape");
  RenameKey(config, "batch_input_shape", "batch_shape");

  if (version.IsAtLeast(3)) return;
  if (!version.IsAtLeast(2)) UpgradeFromKeras1(layer, version);
  if (layer.op == "Merge") UpgradeMerge(layer);
  if (IsOneOf(layer.op, {"CuDNNGRU", "CuDNNLSTM"})) UpgradeCudnn(layer);
  if (IsOneOf(layer.op, {"BatchNormalizationV1", "BatchNormalizationV2", "SyncBatchNormalization"}))
    layer.op = "BatchNormalization";
  if (layer.op == "UpSampling2D") config["pixel_centers"] = PixelCentersOf(version);
  if (IsRecurrentLayer(layer.op)) DropKeys(config, {"input_dim", "input_length"});
}

}  // namespace tf2onnx
