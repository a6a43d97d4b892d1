// The weights of a TensorFlow.js layers model, which have their layers' names in their own.

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "loader/defects.h"
#include "loader/keras/older_weights.h"
#include "loader/keras/weight_matching.h"
#include "loader/keras/weight_slots.h"

namespace tf2onnx {
namespace {

class NameMatcher : WeightMatcher {
 public:
  NameMatcher(const KerasFiles& files, const KerasVersion& version)
      : WeightMatcher(files, version) {}

  void ByWeightName(Layer& model) {
    for (const WeightGroup& group : files_.groups) {
      for (const StoredWeight& weight : group.weights) {
        // Under each run of words in its name, as a layer's name may have slashes too.
        const std::vector<std::string_view> words =
            absl::StrSplit(weight.name, absl::MaxSplits('/', 15));
        for (auto first = words.begin(); first != words.end(); ++first) {
          for (auto end = first + 1; end != words.end(); ++end)
            by_owner_[absl::StrJoin(first, end, "/")].push_back(&weight);
        }
      }
    }
    TakeByName(model, {});
  }

 private:
  // The weights of a wrapper's layer may bear the name of either.
  void TakeByName(Layer& layer, std::vector<std::string> owners) {
    if (layer.is_model()) owners.clear();
    if (!layer.is_model()) owners.push_back(layer.name);
    for (Layer& inner : layer.inner) TakeByName(inner, owners);
    if (layer.defect) return;
    RecordingDefect(layer, [&] {
      for (const WeightSlot& slot : WeightSlotsOf(layer, version_, NotCounted))
        layer.weights.push_back({slot.role, NamedWeight(owners, slot.role)});
      UpgradeWeights(layer, version_, files_.backend);
      AddVocabulary(layer, "");
    });
  }

  Tensor NamedWeight(const std::vector<std::string>& owners, const std::string& role) const {
    const std::string& own = owners.back();
    const std::string_view direction = owners.size() == 1             ? ""
                                       : own.starts_with("forward_")  ? "forward_"
                                       : own.starts_with("backward_") ? "backward_"
                                                                      : "";
    const std::string_view part = std::string_view(role).substr(0, role.rfind('/') + 1);
    for (const std::string& owner : std::views::reverse(owners)) {
      const auto named = by_owner_.find(owner);
      if (named == by_owner_.end()) continue;
      std::vector<const StoredWeight*> fitting = named->second;
      std::erase_if(fitting, [&](const StoredWeight* weight) {
        const std::string_view word = LastWordOf(weight->name);
        return (word != LastWordOf(role) && !(word == "kernel" && role == "depthwise_kernel")) ||
               !absl::StrContains(weight->name, direction) ||
               !(part.starts_with("cell_") || absl::StrContains(weight->name, part));
      });
      // Another layer's name may end with this one's.
      if (fitting.size() > 1)
        std::erase_if(fitting, [&](const StoredWeight* weight) {
          return !weight->name.starts_with(owner + "/");
        });
      if (fitting.size() == 1) return fitting[0]->value;
    }
    FailInvalid("the file does not have just one weight that is named as its ", role);
  }

  absl::flat_hash_map<std::string, std::vector<const StoredWeight*>> by_owner_;
};

}  // namespace

void MatchByWeightName(Layer& model, const KerasFiles& files, const KerasVersion& version) {
  NameMatcher(files, version).ByWeightName(model);
}

}  // namespace tf2onnx
