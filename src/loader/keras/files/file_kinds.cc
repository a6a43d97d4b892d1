#include "loader/keras/files/file_kinds.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "base/text_encoding.h"
#include "loader/format.h"
#include "loader/keras/files/hdf5_file.h"
#include "loader/keras/files/keras_files.h"
#include "loader/keras/files/part_source.h"
#include "loader/zip_reader.h"

namespace tf2onnx {
namespace {

// Enough for the first keys of a JSON file, and for the first member of a zip archive.
constexpr size_t kKerasHeadSize = 1 << 14;

bool HeadHas(std::string_view bytes, std::string_view word) {
  return absl::StrContains(DecodeTextStart(bytes.substr(0, kKerasHeadSize)), word);
}

bool IsArchitecture(std::string_view bytes) {
  return StartsAsJsonObject(bytes) && HeadHas(bytes, "\"class_name\"") &&
         !HeadHas(bytes, "\"modelTopology\"");
}

bool IsShardMap(std::string_view bytes) {
  return StartsAsJsonObject(bytes) && HeadHas(bytes, "\"weight_map\"") && HeadHas(bytes, ".h5\"");
}

// The list of members comes last, so an archive that is cut short is known only by its start.
bool StartsAsKerasZip(std::string_view bytes) {
  return absl::StrContains(bytes.substr(0, kKerasHeadSize), "\"keras_version\"");
}

bool HasMemberEndingWith(std::string_view archive, std::string_view end) {
  return std::ranges::any_of(ZipReader(archive).members(), [&](const ZipReader::Member& member) {
    return member.name.ends_with(end);
  });
}

bool IsKerasFolder(const std::string& folder) {
  const auto has = [&](const char* name) { return IsPresent(JoinPath(folder, name)); };
  if (has("saved_model.pb") || has("saved_model.pbtxt") || !has(kKerasConfigName)) return false;
  return has(kKerasWeightsName) || has(kKerasShardMapName) ||
         HeadHas(FirstBytes(JoinPath(folder, kKerasMetadataName), kKerasHeadSize), "keras_version");
}

template <typename Predicate>
std::vector<std::string> FilesBeside(const std::string& path, const Predicate& is_wanted) {
  const std::string folder = ParentPath(path);
  const std::string own = BaseName(path);
  std::vector<std::string> names = ListFolder(JoinPath(folder, "."));
  std::erase_if(names, [&](const std::string& name) { return name == own || !is_wanted(name); });
  std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) {
    return std::pair(name.ends_with(".weights.json"),
                     absl::FindLongestCommonPrefix(name, own).size());
  });
  for (std::string& name : names) name = JoinPath(folder, name);
  return names;
}

}  // namespace

KerasFileKind KindOfKerasFile(std::string_view bytes) {
  if (bytes.starts_with("PK\3\4")) return KerasFileKind::kZip;
  if (bytes.starts_with("\x89HDF")) return KerasFileKind::kHdf5;
  // In a tar archive, a file also begins at a multiple of 512 bytes.
  if (FindHdf5Superblock(bytes) && !IsArchive(bytes)) return KerasFileKind::kHdf5;
  return StartsAsJsonObject(bytes) ? KerasFileKind::kJson : KerasFileKind::kOther;
}

void FailAsNoKerasFile(const MappedFile& file, bool is_for_weights) {
  const std::string_view bytes = file.bytes();
  if (KindOfKerasFile(bytes) == KerasFileKind::kZip) {
    if (HasMemberEndingWith(bytes, ".npy")) {
      FailUnsupported(file.path(), " holds NumPy arrays, which we can't match with layers; set ",
                      "them as the model's weights in Keras, and save it with ",
                      "model.save(\"model.keras\")");
    }
    if (StartsAsKerasZip(bytes) || ZipReader(bytes).members().empty())
      FailInvalid(file.path(), " is damaged or cut short; copy or download it again");
  }
  RefuseStandIn(file);
  if (is_for_weights) {
    FailInvalid(file.path(), " holds no Keras weights; give --weights a .h5, .weights.h5, ",
                ".weights.json or .keras file");
  }
  FailInvalid(file.path(), " is no Keras model; give a .keras, .h5 or JSON file, or for a model ",
              "of another format, leave --keras out and give only its path");
}

void RefuseTensorFlowWeights(const std::string& path) {
  const bool is_checkpoint =
      IsFolder(path)
          ? PathExists(JoinPath(path, "checkpoint")) || PathExists(JoinPath(path, "saved_model.pb"))
          : PathExists(path + ".index") || PathExists(WithoutExtension(path) + ".index");
  if (is_checkpoint) {
    FailUnsupported(path, " holds weights in TensorFlow's checkpoint format; load them in Keras ",
                    "with model.load_weights(), and save the model with model.save(\"model.h5\")");
  }
}

std::vector<std::string> WeightFilesBeside(const std::string& architecture) {
  return FilesBeside(architecture, [](const std::string& name) {
    return name.ends_with(".h5") || name.ends_with(".hdf5") || name.ends_with(".weights.json");
  });
}

std::vector<std::string> ArchitecturesBeside(const std::string& weights) {
  return FilesBeside(weights, [&](const std::string& name) {
    return name.ends_with(".json") &&
           IsArchitecture(FirstBytes(JoinPath(ParentPath(weights), name), kKerasHeadSize));
  });
}

bool RecognizesKerasFiles(const std::string& path) try {
  if (IsFolder(path)) return IsKerasFolder(path);
  if (KindOfFile(path) != FileKind::kFile) return false;
  const auto file = MappedFile::Open(path);
  const std::string_view bytes = file->bytes();
  const KerasFileKind kind = KindOfKerasFile(bytes);
  if (kind == KerasFileKind::kZip)
    return StartsAsKerasZip(bytes) || HasMemberEndingWith(bytes, kKerasWeightsName) ||
           HasMemberEndingWith(bytes, kKerasShardMapName);
  return kind == KerasFileKind::kHdf5 || IsArchitecture(bytes) || IsShardMap(bytes);
} catch (const Error&) {
  return false;
}

}  // namespace tf2onnx
