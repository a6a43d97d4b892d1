#include "loader/keras/feature_space.h"

#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/error.h"
#include "loader/keras/python_values.h"

namespace tf2onnx {
namespace {

KerasJson PortOfLayer(const std::string& layer) { return KerasJson::array({layer, 0, 0}); }

KerasJson BuiltInEntry(const char* layer_class, KerasJson config) {
  return {{"module", "keras.layers"}, {"class_name", layer_class}, {"config", std::move(config)}};
}

// How many categories a preprocessor has; null for one whose results stay as they are.
KerasJson CategoryCountOf(const KerasJson& preprocessor) {
  const std::string kind = TextOf(preprocessor, "class_name");
  const KerasJson& config = MemberOrNull(preprocessor, "config");
  if (!kind.ends_with("Lookup"))
    return MemberOrNull(config, kind == "CategoryEncoding" ? "num_tokens" : "num_bins");
  const KerasJson& size = MemberOrNull(config, "vocabulary_size");
  if (size.is_null()) FailInvalid("a lookup of its FeatureSpace lacks its vocabulary_size");
  return size;
}

class FeatureSpaceModel {
 public:
  explicit FeatureSpaceModel(const KerasJson& config) {
    const KerasJson& features = MemberOrNull(config, "features");
    if (!features.is_object() || features.empty()) FailInvalid("its FeatureSpace has no features");
    std::map<KerasJson, std::string> names_in_order;
    for (const auto& [name, feature] : features.items()) {
      if (!feature.contains(kFeatureOffset) || !feature.contains("config") ||
          !MemberOrNull(feature["config"], "preprocessor").is_object() ||
          !names_in_order.emplace(feature[kFeatureOffset], name).second) {
        FailInvalid(name, " of its FeatureSpace is no Feature");
      }
    }
    for (const auto& [offset, name] : names_in_order)
      Add(features[name]["config"]["preprocessor"], name + "_preprocessor", {name});
    for (const auto& [name, feature] : features.items()) AddFeature(name, feature["config"]);
    for (const KerasJson& cross : WithPlainValues(MemberOrNull(config, "crosses")))
      AddCross(MemberOrNull(cross, "config"));
    gives_dict_ = TextOf(config, "output_mode") == "dict";
  }

  KerasJson Take() {
    // Both come in the order of their names, and the features first.
    std::vector<std::string> parts;
    std::map<std::string, KerasJson> outputs;
    for (const std::map<std::string, std::string>* results : {&features_, &crosses_}) {
      for (const auto& [name, layer] : *results) {
        parts.push_back(layer);
        outputs[name] = PortOfLayer(layer);
      }
    }
    if (!gives_dict_) {
      Add(parts.size() > 1 ? BuiltInEntry("Concatenate", {{"axis", -1}})
                           : BuiltInEntry("Identity", KerasJson::object()),
          "encoded_features", parts);
      outputs = {{"encoded_features", PortOfLayer("encoded_features")}};
    }
    return {{"layers", std::move(layers_)}, {"input_layers", inputs_}, {"output_layers", outputs}};
  }

 private:
  // The call is written as Keras 2 does, which states no types.
  void Add(KerasJson entry, const std::string& name, const std::vector<std::string>& sources) {
    KerasJson call = KerasJson::array();
    for (const std::string& source : sources) call.push_back(PortOfLayer(source));
    entry["name"] = name;
    entry["inbound_nodes"] = KerasJson::array();
    if (!sources.empty()) entry["inbound_nodes"].push_back(std::move(call));
    layers_.push_back(std::move(entry));
  }

  // Returns the name of the layer that gives the result.
  std::string AddEncoder(const std::string& name, const std::string& source,
                         const KerasJson& category_count) {
    Add(category_count.is_null() ? BuiltInEntry("Identity", {{"autocast", false}})
                                 : BuiltInEntry("CategoryEncoding", {{"num_tokens", category_count},
                                                                     {"output_mode", "multi_hot"}}),
        name + "_encoded", {source});
    return name + "_encoded";
  }

  void AddFeature(const std::string& name, const KerasJson& feature) {
    Add(BuiltInEntry("InputLayer", {{"batch_shape", KerasJson::array({nullptr, 1})},
                                    {"dtype", MemberOrNull(feature, "dtype")}}),
        name, {});
    inputs_[name] = PortOfLayer(name);
    const bool is_encoded = TextOf(feature, "output_mode") == "one_hot";
    features_[name] = AddEncoder(name, name + "_preprocessor",
                                 is_encoded ? CategoryCountOf(feature["preprocessor"]) : nullptr);
  }

  void AddCross(const KerasJson& cross) {
    std::vector<std::string> sources = MemberOrNull(cross, "feature_names");
    const std::string name = absl::StrJoin(sources, "_X_");
    for (std::string& source : sources) source += "_preprocessor";
    const KerasJson& bins = MemberOrNull(cross, "crossing_dim");
    Add(BuiltInEntry("HashedCrossing", {{"num_bins", bins}, {"dtype", "int64"}}), name, sources);
    crosses_[name] = AddEncoder(name, name, TextOf(cross, "output_mode") == "int" ? nullptr : bins);
  }

  KerasJson layers_ = KerasJson::array();
  std::map<std::string, KerasJson> inputs_;
  // The layer that gives the result of each.
  std::map<std::string, std::string> features_;
  std::map<std::string, std::string> crosses_;
  bool gives_dict_ = false;
};

}  // namespace

KerasJson FeatureSpaceAsModel(const KerasJson& config) { return FeatureSpaceModel(config).Take(); }

}  // namespace tf2onnx
