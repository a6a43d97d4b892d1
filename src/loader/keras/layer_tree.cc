#include "loader/keras/layer_tree.h"

#include "absl/strings/match.h"
#include "ir/match.h"
#include "keras_ops/built_ins.h"
#include "keras_ops/call_record.h"
#include "loader/keras/adapted_state.h"
#include "loader/keras/feature_space.h"
#include "loader/keras/older_configs.h"
#include "loader/keras/python_values.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kCodeSuffix = ", whose Python code is not run";

bool IsModuleOfKeras(std::string_view module) {
  const std::string_view package = module.substr(0, module.find('.'));
  return IsOneOf(package, {"keras", "tensorflow", "tf_keras"});
}

// Keras 2 registers this class of keras.applications as if it were the user's.
constexpr std::string_view kRegisteredScale = "Custom>CustomScaleLayer";

// A class of the user's may have the name of a built-in one.
bool IsDeclaredCustom(const KerasJson& entry) {
  for (const char* key : {"class_name", "registered_name"}) {
    const std::string name = TextOf(entry, key);
    if (absl::StrContains(name, '>') && name != kRegisteredScale) return true;
  }
  // Functions of tf.nn are written like the user's.
  if (IsOneOf(TextOf(entry, "config"), {"log_softmax_v2", "softmax_v2", "swish"})) return false;
  return entry.contains("module") && !IsModuleOfKeras(TextOf(entry, "module"));
}

// Legacy files name no modules, and there only the keys of a config tell a layer from an op.
bool IsOpOfKeras3(const KerasJson& entry, const KerasVersion& version) {
  const std::string module = TextOf(entry, "module");
  if (entry.contains("module"))
    return absl::StrContains(module, ".ops") || module.ends_with("activations.activations");
  const std::string name = TextOf(entry, "class_name");
  if (!version.IsAtLeast(3) || MemberOrNull(entry, "config").contains("trainable") ||
      !entry.contains("inbound_nodes"))
    return false;
  return !IsBuiltInLayer(name, version) ||
         IsOneOf(name, {"Add", "Average", "Concatenate", "Dot", "Identity", "Maximum", "Minimum",
                        "Multiply", "ReLU", "Reshape", "Softmax", "Subtract"});
}

// Many a custom layer in an .h5 file has a name that Keras uses too, but not these keys.
bool LacksKeyOfBuiltIn(const Layer& layer) {
  static const std::map<std::string_view, const char*> kKeys = {
      {"AdditiveAttention", "use_scale"},   {"Attention", "use_scale"},
      {"GroupNormalization", "groups"},     {"LayerNormalization", "axis"},
      {"MultiHeadAttention", "key_dim"},    {"Normalization", "axis"},
      {"UnitNormalization", "axis"},        {"Rescaling", "offset"},
      {"CustomScaleLayer", "scale"},        {"LayerScale", "projection_dim"},
      {"StochasticDepth", "drop_path_rate"}};
  const auto key = kKeys.find(layer.op);
  return key != kKeys.end() && !layer.config.contains(key->second);
}

class TreeReader {
 public:
  explicit TreeReader(const KerasVersion& version) : version_(version) {}

  Layer Read(const KerasJson& entry) const {
    Layer layer;
    layer.op = layer.stored_class = TextOf(entry, "class_name");
    if (layer.op == kRegisteredScale) layer.op = "CustomScaleLayer";
    const KerasJson& config = MemberOrNull(entry, "config");
    if (layer.op.empty() || !config.is_structured())
      FailInvalid("a layer has no class or no config");
    layer.name = TextOf(entry.contains("name") ? entry : config, "name");
    if (layer.name.empty()) layer.name = absl::AsciiStrToLower(layer.op);
    layer.calls = MemberOrNull(entry, "inbound_nodes");
    layer.is_trainable = MemberOrNull(config, "trainable") != false;
    layer.shared_id = MemberOrNull(entry, "shared_object_id");
    layer.built_shape = ShapeFrom(
        WithPlainValues(MemberOrNull(MemberOrNull(entry, "build_config"), "input_shape")));
    layer.config = KerasJson::object();
    if (IsDeclaredCustom(entry)) {
      const std::string registered = TextOf(entry, "registered_name");
      if (!registered.empty()) layer.op = registered;
      layer.is_custom = true;
      layer.RefuseAsCode("it is a custom layer");
    } else if (IsOneOf(layer.op, {"Functional", "Model", "Pipeline", "Sequential"})) {
      ReadModel(entry, layer);
    } else if (layer.op == "FeatureSpace" && config.contains("crossing_dim")) {
      // Its config leaves its name out.
      if (!entry.contains("name")) layer.name = "feature_space";
      ReadModel({{"config", FeatureSpaceAsModel(config)}}, layer);
    } else if (!config.is_object()) {
      FailInvalid("the config of ", layer.name, " is no object");
    } else if (IsOpOfKeras3(entry, version_)) {
      layer.op.insert(0, kKerasOpPrefix);
      layer.config = WithPlainValues(config);
    } else {
      ReadLayer(entry, layer);
    }
    return layer;
  }

 private:
  void ReadModel(const KerasJson& entry, Layer& model) const {
    const KerasJson& config = entry["config"];
    const KerasJson& layers = config.is_array() ? config : MemberOrNull(config, "layers");
    if (!layers.is_array()) {
      model.RefuseAsCode("it is a subclassed model");
      return;
    }
    model.kind = IsOneOf(model.op, {"Pipeline", "Sequential"}) ? Layer::Kind::kSequential
                                                               : Layer::Kind::kFunctional;
    model.inner.reserve(layers.size());
    for (const KerasJson& inner : layers) model.inner.push_back(Read(inner));
    for (const char* key : {"build_input_shape", "input_layers", "output_layers"})
      model.config[key] = WithPlainValues(MemberOrNull(config, key));
    if (model.config["build_input_shape"].is_null())
      model.config["build_input_shape"] =
          WithPlainValues(MemberOrNull(MemberOrNull(entry, "build_config"), "input_shape"));
  }

  void ReadLayer(const KerasJson& entry, Layer& layer) const {
    const KerasJson& config = entry["config"];
    const bool is_wrapper =
        IsOneOf(layer.op, {"Bidirectional", "SpectralNormalization", "TimeDistributed"});
    for (const auto& [key, value] : config.items()) {
      if (!is_wrapper || !IsOneOf(key, {"backward_layer", "layer"}))
        layer.config[key] = WithPlainValues(value);
    }
    UpgradeConfig(layer, version_);
    UpgradePreprocessingLayer(layer.op, layer.config, layer.built_shape);
    if (layer.op == "Lambda") {
      layer.RefuseAsCode("it is a Lambda");
    } else if (!entry.contains("module") &&
               (!IsBuiltInLayer(layer.op, version_) || LacksKeyOfBuiltIn(layer))) {
      layer.is_custom = true;
      layer.RefuseAsCode("it is a custom layer");
    } else if (layer.op == "DenseFeatures") {
      // Otherwise the weights of its columns would count as a fault of the file.
      layer.defect = Error(ErrorKind::kUnsupported, kFeatureColumnsAreUnread);
    } else if (IsOneOf(layer.op, {"SlicingOpLambda", "TFOpLambda"})) {
      layer.op = absl::StrCat(kTensorFlowFunctionPrefix, TextOf(config, "function"));
      for (const char* key : {"dtype", "function"}) layer.config.erase(key);
    } else if (is_wrapper) {
      ReadWrapped(config, layer);
    } else {
      FindCodeInSettings(layer.config, layer);
    }
    if (layer.op == "RNN" && !layer.holds_code) ListCells(layer);
  }

  void ReadWrapped(const KerasJson& config, Layer& wrapper) const {
    wrapper.inner.push_back(Read(MemberOrNull(config, "layer")));
    wrapper.kind = wrapper.op == "Bidirectional"     ? Layer::Kind::kBidirectional
                   : wrapper.op == "TimeDistributed" ? Layer::Kind::kTimeDistributed
                                                     : Layer::Kind::kSpectralNormalization;
    if (wrapper.kind != Layer::Kind::kBidirectional) return;
    if (!IsRecurrentLayer(wrapper.inner[0].op) && !wrapper.inner[0].defect)
      FailInvalid(wrapper.name, " wraps no recurrent layer");
    const bool has_own = MemberOrNull(config, "backward_layer").is_object();
    wrapper.inner.push_back(has_own ? Read(config["backward_layer"]) : wrapper.inner[0]);
    KerasJson& backwards = wrapper.inner[1].config["go_backwards"];
    if (!has_own) backwards = backwards != true;
    for (Layer& direction : wrapper.inner) {
      const char* prefix = &direction == wrapper.inner.data() ? "forward_" : "backward_";
      if (!direction.name.starts_with(prefix)) direction.name.insert(0, prefix);
      direction.shared_id = nullptr;
      if (!version_.is_standalone)
        direction.config["zero_output_for_mask"] = direction.config["return_sequences"];
    }
  }

  // Activations and cells are named inside a config.
  void FindCodeInSettings(const KerasJson& json, Layer& layer) const {
    for (const auto& [key, value] : json.items()) {
      if (key.ends_with("activation") && value.is_string()) {
        if (!IsBuiltInActivation(value.get<std::string>(), version_))
          layer.RefuseAsCode(
              absl::StrCat("its ", key, " '", value.get<std::string>(), "' is custom"));
      } else if (key.ends_with("activation") || key == "cell" || json.is_array()) {
        FindCodeInPart(value, json.is_array() ? "cell" : key, layer);
      } else if (key == "cells" && value.is_array()) {
        FindCodeInSettings(value, layer);
      } else if (IsOneOf(TextOf(value, "class_name"), {"__lambda__", "function"}) &&
                 !MattersOnlyInTraining(key)) {
        layer.RefuseAsCode(absl::StrCat("its ", key, " is a function"));
      }
    }
  }

  void FindCodeInPart(const KerasJson& part, const std::string& key, Layer& layer) const {
    if (!part.is_object()) return;
    const std::string kind = TextOf(part, "class_name");
    const KerasJson& config = MemberOrNull(part, "config");
    if (IsDeclaredCustom(part) || (kind != "function" && !IsBuiltInLayer(kind, version_))) {
      layer.RefuseAsCode(absl::StrCat(
          "its ", key, " '", config.is_string() ? config.get<std::string>() : kind, "' is custom"));
    } else if (config.is_object()) {
      FindCodeInSettings(config, layer);
    }
  }

  // The handler gets one flat list, whether the cells are stacked or not.
  static void ListCells(Layer& layer) {
    const KerasJson cell = layer.config["cell"];
    const bool is_stack = TextOf(cell, "class_name") == "StackedRNNCells";
    layer.config.erase("cell");
    layer.config["cells"] =
        is_stack ? MemberOrNull(MemberOrNull(cell, "config"), "cells") : KerasJson::array({cell});
    layer.config[kIsStackOfCells] = is_stack;
    if (!layer.config["cells"].is_array() || layer.config["cells"].empty())
      FailInvalid(layer.name, " has no cells");
  }

  KerasVersion version_;
};

// Whether some object in the JSON has this key.
bool MentionsKey(const KerasJson& json, const char* key) {
  return json.contains(key) ||
         (json.is_structured() &&
          std::ranges::any_of(json, [&](const KerasJson& part) { return MentionsKey(part, key); }));
}

}  // namespace

bool Layer::is_function() const {
  return op.starts_with(kKerasOpPrefix) || op.starts_with(kTensorFlowFunctionPrefix) ||
         op == "TensorFlowOpLayer";
}

void Layer::RefuseAsCode(std::string_view what) {
  holds_code = true;
  defect = Error(ErrorKind::kUnsupported, absl::StrCat(Escaped(what), kCodeSuffix));
}

bool HoldsCode(const Layer& layer) {
  return layer.holds_code || std::ranges::any_of(layer.inner, HoldsCode);
}

bool IsAboutPythonCode(const Error& error) {
  return std::string_view(error.what()).ends_with(kCodeSuffix);
}

KerasVersion VersionOf(const KerasFiles& files) {
  if (files.version) return *files.version;
  if (MentionsKey(files.model, "batch_shape") || MentionsKey(files.model, "keras_history"))
    return {3, 15};
  if (MentionsKey(files.model, "W_regularizer")) return {1, 0, 0, true};
  if (files.model.contains("module") && !MentionsKey(files.model, "batch_input_shape"))
    return {3, 15};
  return {2, 15};
}

Layer ReadLayerTree(const KerasJson& model, const KerasVersion& version) {
  return TreeReader(version).Read(model);
}

}  // namespace tf2onnx
