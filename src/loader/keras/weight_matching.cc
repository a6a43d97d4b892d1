// Which stored weight belongs to which layer. Each WeightLayout has its own rule.

#include "loader/keras/weight_matching.h"

#include <deque>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "ir/match.h"
#include "loader/defects.h"
#include "loader/keras/adapted_state.h"
#include "loader/keras/older_weights.h"
#include "loader/keras/weight_slots.h"

namespace tf2onnx {
namespace {

int64_t NotCounted(const std::string& /*part*/) { return -1; }

// "dense/bias_1:0" gives "bias".
std::string_view LastWordOf(std::string_view name) {
  name = name.substr(name.rfind('/') + 1);
  name = name.substr(0, name.find(':'));
  const size_t last = name.find_last_not_of("0123456789");
  return last != std::string_view::npos && name[last] == '_' ? name.substr(0, last) : name;
}

// A slot of some layer, among those of all the layers that share one list of stored weights.
struct OwnedSlot {
  Layer* owner;
  WeightSlot slot;
  // Its place among its owner's slots.
  size_t index;
};

class Matcher {
 public:
  Matcher(const KerasFiles& files, const KerasVersion& version) : files_(files), version_(version) {
    for (const WeightGroup& group : files.groups) groups_.emplace(group.name, &group.weights);
  }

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
      const std::string list = path.empty() ? "layers/" : path + "/layers/";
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
  const std::vector<StoredWeight>& Group(const std::string& name) const {
    static const std::vector<StoredWeight> kNone;
    const auto found = groups_.find(name);
    return found != groups_.end() ? *found->second : kNone;
  }

  static void CopyWeights(const Layer& from, Layer& to) {
    to.weights = from.weights;
    to.config = from.config;
    to.defect = from.defect;
    for (size_t i = 0; i < std::min(from.inner.size(), to.inner.size()); ++i)
      CopyWeights(from.inner[i], to.inner[i]);
  }

  // A layer that several models share is stored once.
  bool CopyFromTwin(Layer& layer) const {
    const auto twin = shared_.find(layer.shared_id);
    if (twin == shared_.end() || twin->second->op != layer.op) return false;
    CopyWeights(*twin->second, layer);
    return true;
  }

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

  void AddVocabulary(Layer& layer, const std::string& path) const {
    for (StoredWeight& table : TakeVocabulary(layer.op, layer.config, path, files_))
      layer.weights.push_back(std::move(table));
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

  [[noreturn]] static void FailOnCount(size_t wanted, size_t stored) {
    FailInvalid(
        "it needs ", Counted(static_cast<int64_t>(wanted), "weight"), ", but the file has ", stored,
        stored == 0 ? "; save the model once it is built, with no layer twice in a Sequential"
                    : "");
  }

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

  // Older files don't say whether an inner model was frozen, which changes the order. So where the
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
      if (!version_.IsAtLeast(3)) OrderByNames(slots, stored);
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

  const KerasFiles& files_;
  const KerasVersion& version_;
  std::map<std::string, const std::vector<StoredWeight>*> groups_;
  absl::flat_hash_map<std::pair<std::string, std::string>, std::vector<const Layer*>> namesakes_;
  absl::flat_hash_map<std::string, std::vector<const StoredWeight*>> by_owner_;
  std::map<KerasJson, const Layer*> shared_;
};

}  // namespace

void MatchWeights(Layer& model, const KerasFiles& files, const KerasVersion& version) {
  Matcher matcher(files, version);
  switch (files.layout) {
    case WeightLayout::kByClassAndPosition:
      matcher.ByClassAndPosition(model, "");
      break;
    case WeightLayout::kByLayerName:
      matcher.ByLayerName(model);
      break;
    case WeightLayout::kByLayerOrder:
      matcher.ByLayerOrder(model);
      break;
    case WeightLayout::kByWeightName:
      matcher.ByWeightName(model);
      break;
  }
}

}  // namespace tf2onnx
