#include "emitter/onnx/data_file.h"

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/checked_math.h"
#include "base/checksum.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "base/mapped_file.h"
#include "emitter/weight_stream.h"
#include "loader/format.h"

namespace tf2onnx {
namespace {

// Weights start on page boundaries, so that a runtime can map them.
constexpr int64_t kAlignment = 4096;

// ONNX rejects ".." anywhere in the name.
std::string NameStart(const std::string& model_path) {
  return absl::StrReplaceAll(BaseName(model_path) + ".", {{"..", "_"}});
}

std::string DataPath(const std::string& model_path, uint32_t checksum) {
  if (model_path.empty()) {
    FailUsage("--output must be a file, as the weights go into another one beside it");
  }
  const absl::Hex digits(checksum, absl::kZeroPad8);
  return JoinPath(ParentPath(model_path), absl::StrCat(NameStart(model_path), digits, ".data"));
}

// An unreadable file counts as referring to it, since it may be a model.
bool MayReferTo(const std::string& path, const std::string& name) try {
  if (KindOfFile(path) != FileKind::kFile) return false;
  const InputWatch not_an_input;
  const auto file = MappedFile::Open(path);
  return LooksLikeOnnx(file->bytes()) && absl::StrContains(file->bytes(), name);
} catch (const Error&) {
  return true;
}

}  // namespace

DataFile::DataFile(const std::string& model_path, Skeleton& skeleton, const Log& log)
    : file_(DataPath(model_path, {})) {
  std::vector<FramedWeight> padded;
  Ints offsets;
  int64_t end = 0;
  for (const auto& [header, tensor] : skeleton.weights) {
    offsets.push_back(CheckedMul(CeilDiv(end, kAlignment), kAlignment));
    padded.push_back({std::string(offsets.back() - end, '\0'), tensor});
    end = CheckedAdd(offsets.back(), tensor.byte_size());
  }
  uint32_t checksum = 0;
  StreamWeights(padded, log, [&](std::string_view bytes) {
    file_.Write(bytes);
    checksum = Checksum(bytes, checksum);
  });
  path_ = DataPath(model_path, checksum);
  for (size_t i = 0; i < offsets.size(); ++i) {
    const auto& [header, tensor] = skeleton.weights[i];
    SetExternal(*skeleton.model.mutable_graph()->add_initializer() = header,
                {{"location", BaseName(path_)},
                 {"offset", absl::StrCat(offsets[i])},
                 {"length", absl::StrCat(tensor.byte_size())}});
  }
  skeleton.weights.clear();
}

std::vector<std::string> DataFilesOf(const std::string& model_path) {
  std::vector<std::string> paths;
  if (!PathExists(model_path)) return paths;
  const std::string pattern = BaseName(DataPath(model_path, {}));
  for (const std::string& name : ListFolder(ParentPath(model_path))) {
    if (name.size() == pattern.size() && name.starts_with(NameStart(model_path)) &&
        name.ends_with(".data") && absl::StrContains(MappedFile::Open(model_path)->bytes(), name)) {
      paths.push_back(JoinPath(ParentPath(model_path), name));
    }
  }
  return paths;
}

void RemoveIfUnused(const std::string& data_path) {
  const std::string folder = ParentPath(data_path);
  const std::string data_name = BaseName(data_path);
  for (const std::string& name : ListFolder(folder)) {
    if (name != data_name && MayReferTo(JoinPath(folder, name), data_name)) return;
  }
  RemoveFile(data_path);
}

}  // namespace tf2onnx
