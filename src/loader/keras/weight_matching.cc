#include "loader/keras/weight_matching.h"

#include "base/text.h"
#include "loader/keras/adapted_state.h"

namespace tf2onnx {
namespace {

void CopyWeights(const Layer& from, Layer& to) {
  to.weights = from.weights;
  to.config = from.config;
  to.defect = from.defect;
  for (size_t i = 0; i < std::min(from.inner.size(), to.inner.size()); ++i)
    CopyWeights(from.inner[i], to.inner[i]);
}

}  // namespace

WeightMatcher::WeightMatcher(const KerasFiles& files, const KerasVersion& version)
    : files_(files), version_(version) {
  for (const WeightGroup& group : files.groups) groups_.emplace(group.name, &group.weights);
}

const std::vector<StoredWeight>& WeightMatcher::Group(const std::string& name) const {
  static const std::vector<StoredWeight> kNone;
  const auto found = groups_.find(name);
  return found != groups_.end() ? *found->second : kNone;
}

void WeightMatcher::AddVocabulary(Layer& layer, const std::string& path) const {
  for (StoredWeight& table : TakeVocabulary(layer.op, layer.config, path, files_))
    layer.weights.push_back(std::move(table));
}

bool WeightMatcher::CopyFromTwin(Layer& layer) const {
  const auto twin = shared_.find(layer.shared_id);
  if (twin == shared_.end() || twin->second->op != layer.op) return false;
  CopyWeights(*twin->second, layer);
  return true;
}

std::string_view WeightMatcher::LastWordOf(std::string_view name) {
  name = name.substr(name.rfind('/') + 1);
  name = name.substr(0, name.find(':'));
  const size_t last = name.find_last_not_of("0123456789");
  return last != std::string_view::npos && name[last] == '_' ? name.substr(0, last) : name;
}

void WeightMatcher::FailOnCount(size_t wanted, size_t stored) {
  FailInvalid(
      "it needs ", Counted(static_cast<int64_t>(wanted), "weight"), ", but the file has ", stored,
      stored == 0 ? "; save a model that is built, and that holds no layer or cell twice" : "");
}

void MatchWeights(Layer& model, const KerasFiles& files, const KerasVersion& version) {
  switch (files.layout) {
    case WeightLayout::kByClassAndPosition:
      MatchByClassAndPosition(model, files, version);
      break;
    case WeightLayout::kByLayerName:
      MatchByLayerName(model, files, version);
      break;
    case WeightLayout::kByLayerOrder:
      MatchByLayerOrder(model, files, version);
      break;
    case WeightLayout::kByWeightName:
      MatchByWeightName(model, files, version);
      break;
  }
}

}  // namespace tf2onnx
