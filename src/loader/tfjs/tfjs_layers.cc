#include "loader/tfjs/tfjs_layers.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "base/text.h"
#include "base/text_encoding.h"
#include "loader/keras/files/architecture.h"
#include "loader/keras/keras_model.h"
#include "loader/model_file.h"
#include "loader/tfjs/model_json.h"
#include "loader/tfjs/weight_shards.h"

namespace tf2onnx {
namespace {

// TensorFlow.js states its own version. Its layers are a port of Keras 2's.
constexpr KerasVersion kVersionOfTfjsLayers = {2, 15, 0};

// The converter wraps the model as a legacy HDF5 file does, and TensorFlow.js saves it bare.
void TakeTopology(KerasJson topology, KerasFiles& files) {
  const KerasJson& version = MemberOrNull(topology, "keras_version");
  if (version.is_string() && version.get<std::string>().starts_with("tfjs")) {
    topology.erase("keras_version");
    topology["backend"] = "tensorflow.js";
    files.version = kVersionOfTfjsLayers;
  }
  TakeKerasOrigin(topology, files);
  TakeKerasArchitecture(
      std::move(topology.contains("model_config") ? topology["model_config"] : topology), files);
}

std::unique_ptr<SourceModel> LoadTfjsLayers(const LoadRequest& request) {
  const std::string path = ModelJsonPath(request.path);
  if (!request.weights.empty())
    FailUsage("--weights does not apply to ", path, ", which lists its own; leave it out");
  KerasFiles files = {"TensorFlow.js layers", path, NameOfTfjsModel(path), {path}};
  files.layout = WeightLayout::kByWeightName;
  WeightGroup group;
  ReadModelJson(path, [&](ModelJson& json) {
    if (!IsLayersModel(json)) FailInvalid("it is no layers model");
    TakeTopology(std::move(json["modelTopology"]), files);
    const ShardedWeights weights = ReadShards(json["weightsManifest"], files.files);
    for (const ModelJson& shard_group : json["weightsManifest"]) {
      for (const ModelJson& entry : shard_group.at("weights")) {
        const auto name = entry.at("name").get<std::string>();
        const ShardedWeight& weight = weights.at(name);
        group.weights.emplace_back(name, weight.As(StoredType(entry)));
      }
    }
    if (weights.size() != group.weights.size()) FailInvalid("two of its weights have one name");
  });
  if (!group.weights.empty()) files.groups.push_back(std::move(group));
  return BuildKerasModel(std::move(files), request);
}

bool RecognizesTfjsLayers(const std::string& path) try {
  if (!RecognizesModelJson(path) || KindOfFile(ModelJsonPath(path)) != FileKind::kFile)
    return false;
  const std::string text = DecodeText(Gunzipped(MappedFile::Open(ModelJsonPath(path)))->bytes());
  // This spares nearly all graph models and Keras architectures from being parsed twice.
  return absl::StrContains(text, "\"class_name\"") &&
         absl::StrContains(text, "\"modelTopology\"") && IsLayersModel(ParsePythonJson(text));
} catch (const Error&) {
  return false;
}

}  // namespace

constexpr Loader kTfjsLayersLoader = {.recognizes = RecognizesTfjsLayers, .load = LoadTfjsLayers};

}  // namespace tf2onnx
