#include "loader/keras/files/hdf5_weights.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_replace.h"
#include "base/limits.h"
#include "base/text.h"
#include "ir/match.h"
#include "loader/keras/files/hdf5_file.h"
#include "loader/keras/files/renamed_paths.h"

namespace tf2onnx {
namespace {

Tensor ReadWeight(Hdf5File& file, const Hdf5Object& dataset, std::string_view group,
                  std::string_view name) try {
  return file.Values(dataset);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kInvalidInput) throw;
  FailInvalid("the weight '", name, "' of '", group, "': ", error.what());
}

// Keras cuts a list that is too long for one attribute into NAME0, NAME1 and so on.
std::optional<std::vector<std::string>> NameList(Hdf5File& file, const Hdf5Object& group,
                                                 std::string_view attribute) {
  std::optional<std::vector<std::string>> names = file.Texts(group, attribute);
  if (names) return names;
  for (int i = 0; const auto piece = file.Texts(group, absl::StrCat(attribute, i)); ++i) {
    if (!names) names.emplace();
    names->insert(names->end(), piece->begin(), piece->end());
  }
  return names;
}

void AddLegacyGroup(Hdf5File& file, const Hdf5Object& layer, const std::string& name,
                    std::vector<WeightGroup>& groups) {
  const auto weight_names = NameList(file, layer, "weight_names");
  if (!weight_names && !layer.members.empty())
    FailInvalid("the layer '", name, "' does not list its weights");
  if (!weight_names || weight_names->empty()) return;
  WeightGroup& group = groups.emplace_back(name);
  for (const std::string& weight : *weight_names) {
    const Hdf5Object* dataset = file.Find(layer, weight);
    if (dataset == nullptr) FailInvalid("the layer '", name, "' lacks its weight '", weight, "'");
    group.weights.emplace_back(weight, ReadWeight(file, *dataset, name, weight));
  }
}

std::vector<WeightGroup> LegacyGroups(Hdf5File& file, const Hdf5Object& all,
                                      const std::vector<std::string>& layer_names) {
  std::vector<WeightGroup> groups;
  for (const std::string& name : layer_names) {
    const Hdf5Object* layer = file.Find(all, name);
    if (layer == nullptr || name.empty()) FailInvalid("the layer '", name, "' has no group");
    AddLegacyGroup(file, *layer, name, groups);
  }
  if (const Hdf5Object* own = file.Find(all, "top_level_model_weights"))
    AddLegacyGroup(file, *own, "", groups);
  return groups;
}

// Below "layers", a name is that of a class and not of an attribute.
bool IsTrainingState(std::string_view path) {
  const size_t slash = path.rfind('/');
  const std::string_view owner = path.substr(0, slash == std::string_view::npos ? 0 : slash);
  return owner != "layers" && !owner.ends_with("/layers") &&
         IsOneOf(path.substr(slash + 1),
                 {"optimizer", "metrics", "_metrics", "compiled_metrics", "compiled_loss",
                  "_compile_metrics", "_compile_loss", "_loss_tracker"});
}

void AddGroupsBelow(Hdf5File& file, const Hdf5Object& group, const std::string& path, int depth,
                    std::vector<WeightGroup>& groups) {
  if (depth > kDeepestJson)
    FailInvalid("its groups contain themselves, or nest more than ", kDeepestJson, " deep");
  for (const auto& [name, link] : group.members) {
    file.Charge(path.size() + name.size());
    // On Windows, Keras 2.13 joined paths with backslashes.
    const std::string inner =
        absl::StrCat(path, path.empty() ? "" : "/", absl::StrReplaceAll(name, {{"\\", "/"}}));
    if (IsTrainingState(inner)) continue;
    const Hdf5Object& member = file.Follow(link);
    if (name != "vars") {
      AddGroupsBelow(file, member, inner, depth + 1, groups);
    } else {
      WeightGroup& own = groups.emplace_back(path);
      for (const auto& [key, weight] : member.members) {
        file.Charge(key.size());
        own.weights.emplace_back(std::string(key),
                                 ReadWeight(file, file.Follow(weight), path, key));
      }
    }
  }
}

void TakeGroupsByPath(Hdf5File& file, KerasHdf5& contents) {
  std::vector<WeightGroup> groups;
  AddGroupsBelow(file, file.root(), "", 0, groups);
  contents.is_of_keras = !groups.empty();
  std::vector<std::string> paths;
  paths.reserve(groups.size());
  for (const WeightGroup& group : groups) paths.push_back(group.name);
  const std::map<std::string, std::string> renamed = RenamedKerasPaths(paths);
  for (WeightGroup& group : groups) {
    const auto current = renamed.find(group.name);
    if (current == renamed.end()) continue;
    contents.stored_paths[current->second] = std::exchange(group.name, current->second);
  }
  std::erase_if(groups, [](const WeightGroup& group) { return group.weights.empty(); });
  contents.groups = JoinedByPath(std::move(groups));
}

KerasHdf5 ReadContents(const FilePart& part) {
  Hdf5File file(part);
  const Hdf5Object& root = file.root();
  KerasHdf5 contents = {file.Text(root, "model_config")};
  // In a file of only weights, a layer may have that name.
  const Hdf5Object* model_weights =
      root.attributes.contains("layer_names") ? nullptr : file.Find(root, "model_weights");
  const Hdf5Object& all = model_weights != nullptr ? *model_weights : root;
  // The root's are those of the Keras that wrote the config.
  for (const Hdf5Object* object : {&all, &root}) {
    if (const auto version = file.Text(*object, "keras_version"))
      contents.version = ParseKerasVersion(*version);
    contents.backend = file.Text(*object, "backend").value_or(contents.backend);
  }
  if (const auto layer_names = NameList(file, all, "layer_names")) {
    contents.layout = WeightLayout::kByLayerName;
    contents.groups = LegacyGroups(file, all, *layer_names);
  } else if (contents.model_config || model_weights != nullptr) {
    FailInvalid("it does not list its layers' weights");
  } else {
    TakeGroupsByPath(file, contents);
  }
  return contents;
}

}  // namespace

KerasHdf5 ReadKerasHdf5(const FilePart& part) try {
  return part.Blaming([&] { return ReadContents(part); });
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kUnsupported) throw;
  FailUnsupported(part.name, " ", error.what());
}

std::vector<WeightGroup> JoinedByPath(std::vector<WeightGroup> groups) {
  std::vector<WeightGroup> joined;
  std::map<std::string, size_t> places;
  for (WeightGroup& group : groups) {
    const auto [place, is_new] = places.try_emplace(group.name, joined.size());
    if (is_new) joined.emplace_back(group.name);
    std::ranges::move(group.weights, std::back_inserter(joined[place->second].weights));
  }
  for (WeightGroup& group : joined) {
    std::ranges::stable_sort(group.weights, NaturalLess, &StoredWeight::name);
    const auto twin = std::ranges::adjacent_find(group.weights, {}, &StoredWeight::name);
    if (twin != group.weights.end())
      FailInvalid("the weight '", twin->name, "' of '", group.name, "' is there twice");
  }
  return joined;
}

}  // namespace tf2onnx
