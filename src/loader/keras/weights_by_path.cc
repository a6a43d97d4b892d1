// The weights of a .keras or .weights.h5 file, which go by class and position.

#include "absl/container/flat_hash_map.h"
#include "loader/defects.h"
#include "loader/keras/weight_matching.h"
#include "loader/keras/weight_slots.h"

namespace tf2onnx {
namespace {

class PathMatcher : WeightMatcher {
 public:
  PathMatcher(const KerasFiles& files, const KerasVersion& version)
      : WeightMatcher(files, version) {}

  void ByClassAndPosition(Layer& layer, const std::string& path) {
    if (layer.holds_code) return;

    RecordingDefect(layer, [&] { TakeFromPath(layer, path); });
    if (version_.IsAtLeast(3) && layer.inner.empty()) TakeFromOnlyNamesake(layer, path);
    if (layer.kind == Layer::Kind::kBidirectional) {
      ByClassAndPosition(layer.inner[0], path + "/forward_layer");
      ByClassAndPosition(layer.inner[1], path + "/backward_layer");
    } else if (!layer.is_model() && !layer.inner.empty()) {
      ByClassAndPosition(layer.inner[0], path + "/layer");
    } else {
      ClassCounter counter;
      const std::string list = absl::StrCat(
          path, path.empty() ? "" : "/", layer.op == "FeatureSpace" ? "preprocessors/" : "layers/");
      for (Layer& inner : layer.inner) {
        // Keras 2 does not count a layer that it has stored before.
        if (inner.op.starts_with("ops.") || (!version_.IsAtLeast(3) && CopyFromTwin(inner)))
          continue;
        const std::string inner_path = list + counter.NextNameOf(inner.stored_class);
        if (!CopyFromTwin(inner)) ByClassAndPosition(inner, inner_path);
        if (!inner.shared_id.is_null()) shared_.emplace(inner.shared_id, &inner);
      }
    }
  }

 private:
  // Keras 3 does not always mark a shared layer. Its later mentions are those without stored
  // weights.
  void TakeFromOnlyNamesake(Layer& layer, const std::string& path) {
    std::vector<const Layer*>& earlier = namesakes_[{layer.op, layer.name}];
    const auto next = groups_.lower_bound(path + "/");
    const bool is_stored =
        groups_.contains(path) || (next != groups_.end() && next->first.starts_with(path + "/"));
    if (is_stored) {
      earlier.push_back(&layer);
    } else if (layer.defect && earlier.size() == 1) {
      layer.weights = earlier[0]->weights;
      layer.defect = earlier[0]->defect;
    }
  }

  void TakeFromPath(Layer& layer, const std::string& path) const {
    const auto group = [&](const std::string& part) -> const std::vector<StoredWeight>& {
      return Group(part.empty() ? path : absl::StrCat(path, "/", part));
    };
    if (layer.is_function() || !layer.inner.empty()) return;
    std::map<std::string, std::vector<std::string>> roles = {{"", {}}};
    const auto count = [&](const std::string& part) { return std::ssize(group(part)); };
    for (WeightSlot& slot : WeightSlotsOf(layer, version_, count))
      roles[slot.part].push_back(std::move(slot.role));
    for (const auto& [part, wanted] : roles) {
      if (wanted.size() != group(part).size()) FailOnCount(wanted.size(), group(part).size());
      for (size_t i = 0; i < wanted.size(); ++i)
        layer.weights.push_back({wanted[i], group(part)[i].value});
    }
    AddVocabulary(layer, path);
  }

  absl::flat_hash_map<std::pair<std::string, std::string>, std::vector<const Layer*>> namesakes_;
};

}  // namespace

void MatchByClassAndPosition(Layer& model, const KerasFiles& files, const KerasVersion& version) {
  PathMatcher(files, version).ByClassAndPosition(model, "");
}

}  // namespace tf2onnx
