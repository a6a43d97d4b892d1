#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "loader/keras/layer_tree.h"

// Which stored weight belongs to which layer. A layer whose weights don't fit gets a defect.
namespace tf2onnx {

void MatchWeights(Layer& model, const KerasFiles& files, const KerasVersion& version);

// What the rules of all layouts share.
class WeightMatcher {
 protected:
  WeightMatcher(const KerasFiles& files, const KerasVersion& version);

  // Empty where the file has no such group.
  const std::vector<StoredWeight>& Group(const std::string& name) const;
  void AddVocabulary(Layer& layer, const std::string& path) const;
  // A layer that several models share is stored once. False unless it is among `shared_`.
  bool CopyFromTwin(Layer& layer) const;

  // For WeightSlotsOf(), where the file does not count a layer's weights by part.
  static int64_t NotCounted(const std::string& /*part*/) { return -1; }
  // "dense/bias_1:0" gives "bias".
  static std::string_view LastWordOf(std::string_view name);
  [[noreturn]] static void FailOnCount(size_t wanted, size_t stored);

  const KerasFiles& files_;
  const KerasVersion& version_;
  std::map<std::string, const std::vector<StoredWeight>*> groups_;
  // By their `shared_id`.
  std::map<KerasJson, const Layer*> shared_;
};

// One for each WeightLayout.
void MatchByClassAndPosition(Layer& model, const KerasFiles& files, const KerasVersion& version);
void MatchByLayerName(Layer& model, const KerasFiles& files, const KerasVersion& version);
void MatchByLayerOrder(Layer& model, const KerasFiles& files, const KerasVersion& version);
void MatchByWeightName(Layer& model, const KerasFiles& files, const KerasVersion& version);

}  // namespace tf2onnx
