#include "loader/keras/files/keras_files.h"

#include "base/file_system.h"
#include "base/text.h"
#include "loader/keras/files/architecture.h"
#include "loader/keras/files/file_kinds.h"
#include "loader/keras/files/hdf5_weights.h"
#include "loader/keras/files/part_source.h"
#include "loader/keras/files/sharded_weights.h"

namespace tf2onnx {
namespace {

void NoteOpenedFiles(const PartSource& parts, KerasFiles& files) {
  for (const std::string& path : parts.opened_files()) {
    if (std::ranges::count(files.files, path) == 0) files.files.push_back(path);
  }
}

std::shared_ptr<PartSource> PartsOfFolder(const std::string& folder) {
  return PartSource::OfFolder(folder, JoinPath(folder, kKerasConfigName));
}

void TakeHdf5Weights(const FilePart& part, KerasFiles& files) {
  KerasHdf5 contents = ReadKerasHdf5(part);
  if (!contents.is_of_keras)
    FailInvalid(part.name, " is an HDF5 file, but holds no weights as Keras 1, 2 or 3 saves them");
  // Keras's load_weights() goes by order, whether or not the file has a model of its own.
  files.layout =
      contents.layout == WeightLayout::kByLayerName ? WeightLayout::kByLayerOrder : contents.layout;
  files.groups = std::move(contents.groups);
  if (!contents.stored_paths.empty()) {
    files.read_asset = [stored = std::move(contents.stored_paths),
                        read = files.read_asset](const std::string& path) {
      const auto layer = stored.find(ParentPath(path));
      return read(layer == stored.end() ? path : JoinPath(layer->second, BaseName(path)));
    };
  }
  // The weights' own backend says how their kernels are laid out.
  if (!contents.backend.empty() || files.layout == WeightLayout::kByClassAndPosition)
    files.backend = contents.backend;
}

void TakeWeightsOfParts(PartSource& parts, const std::string& path, KerasFiles& files) {
  if (const auto weights = parts.Open(kKerasWeightsName)) {
    TakeHdf5Weights(*weights, files);
  } else if (const auto shard_map = parts.Open(kKerasShardMapName)) {
    files.groups = ReadShardedWeights(*shard_map, parts);
  } else if (parts.Open("model.weights.npz")) {
    FailUnsupported(path, " has its weights as NumPy arrays (model.weights.npz); load it with the ",
                    "Keras that wrote it, and save it again without weights_format=\"npz\"");
  } else {
    FailInvalid(
        path, " has no ", kKerasWeightsName,
        "; copy or download the whole model again, or name the weights' file with --weights");
  }
  NoteOpenedFiles(parts, files);
}

// As with Keras's load_weights(), a model keeps the vocabularies that it has.
void TakeAssets(const std::shared_ptr<PartSource>& parts, KerasFiles& files) {
  files.read_asset =
      [parts, read_own = files.read_asset](const std::string& path) -> std::optional<std::string> {
    if (auto own = read_own(path)) return own;
    const std::optional<FilePart> asset = parts->Open("assets/" + path);
    if (!asset) return std::nullopt;
    // A vocabulary may be empty.
    if (!asset->bytes.empty()) RefuseStandIn(*MappedFile::Borrow(asset->name, asset->bytes));
    return std::string(asset->bytes);
  };
}

void TakeMetadata(PartSource& parts, KerasFiles& files) {
  const std::optional<FilePart> metadata = parts.Open(kKerasMetadataName);
  if (!metadata) return;
  const KerasJson json = metadata->ParseJson();
  metadata->Blaming([&] { TakeKerasOrigin(json, files); });
}

// A .keras file or folder.
void TakeModelOfParts(const std::shared_ptr<PartSource>& parts, bool takes_weights,
                      KerasFiles& files) {
  const std::optional<FilePart> config = parts->Open(kKerasConfigName);
  if (!config) {
    FailInvalid(files.path, " has no ", kKerasConfigName, "; give the .keras or .h5 file itself, ",
                "or copy or download the whole model again");
  }
  KerasJson json = config->ParseJson();
  config->Blaming([&] { TakeKerasArchitecture(std::move(json), files); });
  TakeMetadata(*parts, files);
  NoteOpenedFiles(*parts, files);
  TakeAssets(parts, files);
  if (takes_weights) TakeWeightsOfParts(*parts, files.path, files);
}

[[noreturn]] void FailWithOnlyWeights(const std::string& path) {
  const std::vector<std::string> beside = ArchitecturesBeside(path);
  FailInvalid(path, " holds only weights, and not the model's architecture; give the JSON of ",
              "model.to_json() too, as in '--keras ",
              beside.empty() ? std::string("model.json") : ShellQuoted(beside[0]), " --weights ",
              ShellQuoted(path), "', or save the whole model with model.save()");
}

void TakeLegacyModel(const FilePart& part, KerasFiles& files) {
  KerasHdf5 contents = ReadKerasHdf5(part);
  if (!contents.is_of_keras)
    FailInvalid(part.name, " is an HDF5 file, but holds no model as Keras 1, 2 or 3 saves it");
  if (!contents.model_config) FailWithOnlyWeights(part.name);
  part.Blaming([&] { TakeKerasArchitecture(ParsePythonJson(*contents.model_config), files); });
  if (contents.version) files.version = contents.version;
  if (!contents.backend.empty()) files.backend = contents.backend;
  files.layout = contents.layout;
  files.groups = std::move(contents.groups);
}

void TakeJsonModel(const FilePart& part, bool has_weights, KerasFiles& files) {
  KerasJson json = part.ParseJson();
  if (json.contains("weight_map")) FailWithOnlyWeights(part.name);
  if (json.contains("modelTopology"))
    FailUsage(part.name, " is a TensorFlow.js model; name it with --tfjs");
  if (!json.contains("class_name")) {
    FailInvalid(part.name, " is JSON, but no Keras model; give what model.to_json() or ",
                "model.save() wrote");
  }
  part.Blaming([&] { TakeKerasArchitecture(std::move(json), files); });
  if (!has_weights) {
    const std::vector<std::string> beside = WeightFilesBeside(part.name);
    FailUsage(part.name, " holds only the model's architecture; name its weights with --weights",
              beside.empty() ? std::string(" FILE") : ", such as " + ListOf(beside, 3));
  }
  // The config of an unpacked .keras file.
  if (BaseName(part.name) == kKerasConfigName) {
    const auto parts = PartsOfFolder(ParentPath(part.name));
    TakeMetadata(*parts, files);
    NoteOpenedFiles(*parts, files);
    TakeAssets(parts, files);
  }
}

void TakeModelOfFile(const std::shared_ptr<const MappedFile>& file, bool has_other_weights,
                     KerasFiles& files) {
  const KerasFileKind kind = KindOfKerasFile(file->bytes());
  if (kind == KerasFileKind::kHdf5) return TakeLegacyModel(FilePart::Whole(file), files);
  if (kind == KerasFileKind::kJson)
    return TakeJsonModel(FilePart::Whole(file), has_other_weights, files);
  const auto parts = kind == KerasFileKind::kZip ? PartSource::OfZip(file) : nullptr;
  if (!parts) FailAsNoKerasFile(*file, /*is_for_weights=*/false);
  TakeModelOfParts(parts, !has_other_weights, files);
  // The names of members have no checksum, and without a version some layers may be misread.
  if (!files.version) {
    FailInvalid(files.path, " has no ", kKerasMetadataName,
                " that names the Keras which wrote it; ",
                "copy or download it again, or unpack it and give the folder");
  }
}

void TakeOtherWeights(const std::string& path, KerasFiles& files) {
  files.layout = WeightLayout::kByClassAndPosition;
  if (IsFolder(path) || !IsPresent(path)) RefuseTensorFlowWeights(path);
  std::shared_ptr<PartSource> parts;
  if (IsFolder(path)) {
    parts = PartsOfFolder(path);
  } else {
    const auto file = OpenNamedFile(path);
    files.files.push_back(path);
    const KerasFileKind kind = KindOfKerasFile(file->bytes());
    if (kind == KerasFileKind::kHdf5) return TakeHdf5Weights(FilePart::Whole(file), files);
    if (kind == KerasFileKind::kJson && FilePart::Whole(file).ParseJson().contains("weight_map")) {
      const auto shards = PartSource::OfFolder(ParentPath(path), path);
      files.groups = ReadShardedWeights(FilePart::Whole(file), *shards);
      return NoteOpenedFiles(*shards, files);
    }
    if (kind == KerasFileKind::kOther) RefuseTensorFlowWeights(path);
    if (kind == KerasFileKind::kZip) parts = PartSource::OfZip(file);
    if (!parts) FailAsNoKerasFile(*file, /*is_for_weights=*/true);
  }
  TakeAssets(parts, files);
  TakeWeightsOfParts(*parts, path, files);
}

std::string NameOfKerasModel(const std::string& path) {
  const std::string name = BaseName(path);
  if (name == kKerasConfigName) return BaseName(JoinPath(ParentPath(path), "."));
  return IsFolder(path) && !name.ends_with(".keras") ? name : WithoutExtension(name);
}

}  // namespace

KerasFiles OpenKerasFiles(const LoadRequest& request) {
  KerasFiles files = {"Keras", request.path, NameOfKerasModel(request.path)};
  const bool has_other_weights = !request.weights.empty();
  if (request.bytes) {
    TakeModelOfFile(MappedFile::Borrow(request.path, *request.bytes), has_other_weights, files);
  } else if (IsFolder(request.path)) {
    // Keras 2's model.save() writes one by default.
    if (!IsPresent(JoinPath(request.path, kKerasConfigName)) &&
        PathExists(JoinPath(request.path, "saved_model.pb")))
      FailUsage(request.path, " is a SavedModel; name it with --saved-model");
    TakeModelOfParts(PartsOfFolder(request.path), !has_other_weights, files);
  } else {
    files.files = {request.path};
    TakeModelOfFile(OpenNamedFile(request.path), has_other_weights, files);
  }
  if (has_other_weights) TakeOtherWeights(request.weights, files);
  return files;
}

}  // namespace tf2onnx
