#include "pipeline/file_uses.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "base/error.h"
#include "base/file_system.h"
#include "loader/tensorflow/checkpoint_files.h"
#include "pipeline/formats.h"

namespace tf2onnx {
namespace {

// Neither file need exist yet. Devices such as /dev/null may be shared.
bool IsSameDestination(const std::string& a, const std::string& b) {
  if (PathExists(a) || PathExists(b)) return IsSameFile(a, b);
  const auto folder = [](const std::string& path) { return JoinPath(ParentPath(path), "."); };
  return a == b || (BaseName(a) == BaseName(b) && IsSameFile(folder(a), folder(b)));
}

void AddSavedModelFiles(const std::string& folder, std::vector<std::string>& files) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt", "fingerprint.pb"})
    files.push_back(JoinPath(folder, name));
  for (const char* inner : {"variables", "assets"}) {
    const std::string path = JoinPath(folder, inner);
    for (const std::string& name : ListFolder(path)) files.push_back(JoinPath(path, name));
  }
}

void AddCheckpointFiles(const std::string& path, std::vector<std::string>& files) {
  std::string prefix(absl::StripSuffix(path, ".meta"));
  try {
    if (IsFolder(path) || NamesCheckpoint(path)) prefix = FindCheckpointPrefix(path);
  } catch (const Error&) {
    prefix = path;  // Loading will say what is wrong.
  }
  const std::vector<std::string> parts = CheckpointFiles(prefix);
  if (parts.empty()) return;
  files.insert(files.end(), parts.begin(), parts.end());
  files.push_back(prefix + ".meta");
  files.push_back(JoinPath(IsFolder(path) ? path : ParentPath(prefix), "checkpoint"));
}

}  // namespace

FileUses::FileUses(const Source& source) {
  std::vector<std::string> files;
  std::vector<std::string> paths = ModelPathsOf(source);
  for (const std::string& values : {source.checkpoint, source.weights}) {
    if (!values.empty()) paths.push_back(values);
  }
  for (const std::string& path : paths) {
    files.push_back(path);
    if (IsFolder(path)) AddSavedModelFiles(path, files);
    if (BaseName(path).starts_with("saved_model.")) AddSavedModelFiles(ParentPath(path), files);
    AddCheckpointFiles(path, files);
  }
  ReadsModel(files);
  Reads("is the file of --patch", {source.patch});
}

void FileUses::Reads(std::string_view role, const std::vector<std::string>& paths) {
  for (const std::string& path : paths) reads_.push_back({std::string(role), path});
}

void FileUses::ReadsModel(const std::vector<std::string>& paths) {
  Reads("belongs to the model itself", paths);
}

void FileUses::Writes(std::string_view flag, const std::string& path) {
  if (!path.empty()) writes_.push_back({std::string(flag), path});
}

bool FileUses::IsUsedOnce(const std::string& path) const {
  const auto is_read = [&](const Use& use) { return IsSameFile(use.path, path); };
  const auto is_written = [&](const Use& use) { return IsSameDestination(use.path, path); };
  return std::ranges::none_of(reads_, is_read) && std::ranges::count_if(writes_, is_written) < 2;
}

void FileUses::FailOnClash() const {
  for (const Use& write : writes_) {
    for (const Use& read : reads_) {
      if (IsSameFile(write.path, read.path))
        FailUsage(write.path, " ", read.role, "; choose another path for ", write.role);
    }
    for (const Use& other : writes_) {
      if (&write < &other && IsSameDestination(write.path, other.path))
        FailUsage(write.role, " and ", other.role, " are the same file");
    }
  }
}

}  // namespace tf2onnx
