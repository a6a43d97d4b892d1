// The weights of a legacy .h5 file, which has one list for each layer of the outermost model.

#include <deque>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "ir/match.h"
#include "loader/defects.h"
#include "loader/keras/older_weights.h"
#include "loader/keras/weight_matching.h"
#include "loader/keras/weight_slots.h"

namespace tf2onnx {
namespace {

// A slot of some layer, among those of all the layers that share one list of stored weights.
struct OwnedSlot {
  Layer* owner;
  WeightSlot slot;
  // Its place among its owner's slots.
  size_t index;
};

class ListMatcher : WeightMatcher {
 public:
  ListMatcher(const KerasFiles& files, const KerasVersion& version)
      : WeightMatcher(files, version) {}

  void ByLayerName(Layer& model) {
    for (Layer& layer : model.inner) {
      // Keras 1 stores the layers of a Sequential inside another one as if they were its own.
      if (!version_.IsAtLeast(2) && layer.kind == Layer::Kind::kSequential &&
          !groups_.contains(layer.name)) {
        ByLayerName(layer);
      } else {
        ShareOut(layer, Group(layer.name));
      }
    }
  }

  void ByLayerOrder(Layer& model) {
    std::vector<Layer*> weighted;
    for (Layer& layer : model.inner) {
      if (!FlatSlots(layer, true).empty() || (layer.holds_code && groups_.contains(layer.name))) {
        weighted.push_back(&layer);
      } else {
        ShareOut(layer, {});
      }
    }
    std::vector<const WeightGroup*> stored;
    for (const WeightGroup& group : files_.groups) {
      if (!group.name.empty()) stored.push_back(&group);
    }
    if (weighted.size() != stored.size())
      FailInvalid("it has ", Counted(std::ssize(weighted), "layer"),
                  " with weights, but the weights are for ", stored.size(),
                  "; give the weights that were saved from this model");
    for (size_t i = 0; i < stored.size(); ++i) ShareOut(*weighted[i], stored[i]->weights);
  }

 private:
  // Legacy files list a layer's trainable weights first, and those of its inner layers among them.
  std::vector<OwnedSlot> FlatSlots(Layer& top, bool trainable_first) const {
    std::vector<OwnedSlot> slots;
    std::set<KerasJson> seen;
    ListSlots(top, trainable_first, seen, slots);
    if (trainable_first && (top.is_trainable || !version_.IsAtLeast(3)))
      PutTrainableFirst(slots.begin(), slots.end());
    return slots;
  }

  static void PutTrainableFirst(std::vector<OwnedSlot>::iterator begin,
                                std::vector<OwnedSlot>::iterator end) {
    std::stable_partition(begin, end,
                          [](const OwnedSlot& owned) { return owned.slot.is_trainable; });
  }

  void ListSlots(Layer& layer, bool trainable_first, std::set<KerasJson>& seen,
                 std::vector<OwnedSlot>& slots) const {
    if (layer.is_custom) return;
    if (!layer.shared_id.is_null() && !seen.insert(layer.shared_id).second) return;
    const auto first = std::ssize(slots);
    size_t index = 0;
    RecordingDefect(layer, [&] {
      for (WeightSlot& slot : WeightSlotsOf(layer, version_, NotCounted))
        slots.push_back({&layer, std::move(slot), index++});
    });
    for (Layer& inner : layer.inner) ListSlots(inner, trainable_first, seen, slots);
    // Keras 3 asks each weight, and a layer inside a frozen model may have been thawed.
    if (layer.is_trainable || (version_.IsAtLeast(3) && !layer.inner.empty())) return;
    // Before Keras 3, a frozen model still lists first what its layers would train.
    if (trainable_first && !version_.IsAtLeast(3))
      PutTrainableFirst(slots.begin() + first, slots.end());
    for (auto owned = slots.begin() + first; owned != slots.end(); ++owned)
      owned->slot.is_trainable = false;
  }

  // Only the order has a meaning, but these names show where it is not the one that we expect.
  static bool NamesAgree(const std::vector<OwnedSlot>& slots,
                         const std::vector<StoredWeight>& stored) {
    for (size_t i = 0; i < slots.size(); ++i) {
      const std::string_view word = LastWordOf(stored[i].name);
      if (IsOneOf(word, {"beta", "bias", "gamma", "moving_mean", "moving_variance"}) &&
          word != LastWordOf(slots[i].slot.role))
        return false;
    }
    return true;
  }

  // A config does not always say which weights were frozen, which changes the order. So where the
  // names give each layer just as many weights as it needs, they decide.
  static void OrderByNames(std::vector<OwnedSlot>& slots, const std::vector<StoredWeight>& stored) {
    absl::flat_hash_map<std::string_view, std::deque<OwnedSlot>> by_owner;
    for (const OwnedSlot& slot : slots) {
      std::deque<OwnedSlot>& own = by_owner[slot.owner->name];
      if (!own.empty() && own[0].owner != slot.owner) return;
      own.push_back(slot);
    }
    std::vector<OwnedSlot> ordered;
    for (const StoredWeight& weight : stored) {
      std::vector<std::string_view> owners = absl::StrSplit(weight.name, '/');
      owners.pop_back();
      std::erase_if(owners, [&](std::string_view word) { return !by_owner.contains(word); });
      if (owners.size() != 1 || by_owner[owners[0]].empty()) return;
      ordered.push_back(by_owner[owners[0]].front());
      by_owner[owners[0]].pop_front();
    }
    slots = std::move(ordered);
  }

  void ShareOut(Layer& top, const std::vector<StoredWeight>& stored) {
    std::vector<OwnedSlot> slots = FlatSlots(top, true);
    std::optional<Error> failure;
    try {
      if (slots.size() != stored.size() && HoldsCode(top))
        FailUnsupported("its weights are in one list with those of a custom layer");
      if (slots.size() != stored.size()) FailOnCount(slots.size(), stored.size());
      OrderByNames(slots, stored);
      if (!NamesAgree(slots, stored)) slots = FlatSlots(top, false);
      if (!NamesAgree(slots, stored))
        FailInvalid("its weights are not in the order that Keras gives them");
    } catch (const Error& error) {
      failure = error;
    }
    if (failure && !top.defect && slots.empty() && !HoldsCode(top)) top.defect = failure;
    for (size_t i = 0; i < slots.size(); ++i) {
      Layer& owner = *slots[i].owner;
      if (failure && !owner.defect) owner.defect = failure;
      if (failure) continue;
      owner.weights.resize(std::max(owner.weights.size(), slots[i].index + 1));
      owner.weights[slots[i].index] = {slots[i].slot.role, stored[i].value};
    }
    shared_.clear();
    FinishLegacy(top);
  }

  void FinishLegacy(Layer& layer) {
    if (CopyFromTwin(layer)) return;
    for (Layer& inner : layer.inner) FinishLegacy(inner);
    if (!layer.defect) {
      RecordingDefect(layer, [&] {
        UpgradeWeights(layer, version_, BackendOf(files_, version_));
        AddVocabulary(layer, "");
      });
    }
    if (!layer.shared_id.is_null()) shared_.emplace(layer.shared_id, &layer);
  }
};

}  // namespace

void MatchByLayerName(Layer& model, const KerasFiles& files, const KerasVersion& version) {
  ListMatcher(files, version).ByLayerName(model);
}

void MatchByLayerOrder(Layer& model, const KerasFiles& files, const KerasVersion& version) {
  ListMatcher(files, version).ByLayerOrder(model);
}

}  // namespace tf2onnx
