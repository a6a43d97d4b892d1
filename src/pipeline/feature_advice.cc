#include "pipeline/feature_advice.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "base/printable.h"
#include "interface/feature_inputs.h"
#include "interface/parsed_features.h"

namespace tf2onnx {

void WithFeaturesAsInputs(const Interface& interface,
                          const std::function<void(const Interface&)>& use) try {
  const auto parses = [](const Node* node) { return ParsesExamples(*node); };
  if (std::ranges::none_of(interface.NeededNodes(), parses)) return;
  Graph added(Dialect::kTensorFlow);
  Interface changed = interface;
  FeatureInputs features(added, changed, {}, {}, Log());
  const absl::Cleanup undo = [&] { features.Undo(); };
  const ValueSet needed = changed.NeededValues();
  std::erase_if(changed.inputs, [&](const Port& port) {
    return port.is_found && !port.is_state && !needed.contains(port.value);
  });
  features.Check(changed, Log());
  use(changed);
} catch (const Error&) {
  return;  // Advice that would fail is not given.
}

std::string DescribeParsedTensors(const Interface& interface) {
  const std::vector<Node*> needed = interface.NeededNodes();
  const ValueSet read = interface.ValuesReadBy(needed);
  std::string lines;
  for (const Node* node : needed) {
    if (!ParsesExamples(*node)) continue;
    try {
      for (const ParsedFeature& feature : FeaturesOf(*node)) {
        for (size_t i = 0; i < feature.tensors.size(); ++i) {
          if (!read.contains(feature.tensors[i])) continue;
          absl::StrAppend(&lines, "\n  ", Escaped(feature.tensors[i]->name), " is ",
                          Escaped(feature.DescribeTensor(i)));
        }
      }
    } catch (const Error&) {
      continue;  // The list of problems has this node already.
    }
  }
  return lines.empty() ? "" : "\nThe features that it parses from tf.Examples:" + lines;
}

}  // namespace tf2onnx
