#include "verify/feature_plan.h"

#include "absl/strings/escaping.h"
#include "ir/feature_parts.h"

namespace tf2onnx {

Json FeatureJson(const Value& input) {
  const std::optional<FeaturePart> feature = FeaturePart::Of(*input.producer());
  if (!feature) return {};
  Ints shape;
  for (const Dim& size : input.dims()) shape.push_back(size.is_static() ? size.value() : -1);
  return {{"examples", feature->examples},
          {"examples_shape", feature->examples_shape},
          {"key", absl::BytesToHexString(feature->key)},
          {"part", feature->part},
          {"has_steps", feature->has_steps},
          {"is_ragged", feature->is_ragged},
          {"has_batch_axis", feature->has_batch_axis},
          {"dtype", NameOf(input.dtype())},
          {"shape", shape}};
}

Json UnfedFeaturesJson(const Graph& graph, const Interface& interface) {
  const ValueSet inputs = interface.Cut();
  Json features = Json::array();
  for (const Node& node : graph.nodes()) {
    const std::optional<FeaturePart> feature = FeaturePart::Of(node);
    if (feature && feature->is_required && feature->part == "values" &&
        !inputs.contains(node.output())) {
      features.push_back(FeatureJson(*node.output()));
    }
  }
  return features;
}

}  // namespace tf2onnx
