#include "emitter/tensorflow/saved_model_folder.h"

#include <vector>

#include "absl/strings/match.h"
#include "base/error.h"
#include "base/file_system.h"
#include "emitter/tensorflow/tensorflow_writer.h"
#include "emitter/tensorflow/variables.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kGraphFile = "saved_model.pb";
constexpr std::string_view kVariablesFolder = "variables";
constexpr std::string_view kIndexFile = "variables/variables.index";
constexpr std::string_view kDataFile = "variables/variables.data-00000-of-00001";

// Such as those that a user has trained further, and saved over ours.
bool HoldsVariablesOfAnother(const std::string& folder) {
  constexpr size_t kHeaderBytes = 64;
  const std::string variables = JoinPath(folder, kVariablesFolder);
  if (!IsFolder(variables)) return PathExists(variables);
  const std::vector<std::string> names = ListFolder(variables);
  return !names.empty() &&
         (names != std::vector{BaseName(kDataFile), BaseName(kIndexFile)} ||
          !absl::StrContains(FirstBytes(JoinPath(folder, kIndexFile), kHeaderBytes),
                             kCheckpointMark));
}

bool HoldsModelOfAnother(const std::string& folder) {
  if (PathExists(JoinPath(folder, "fingerprint.pb")) ||
      PathExists(JoinPath(folder, "saved_model.pbtxt")) || HoldsVariablesOfAnother(folder))
    return true;
  const std::string head = FirstBytes(JoinPath(folder, kGraphFile), kMarkedBytes);
  return !head.empty() && !absl::StrContains(head, kOnnxValuesAttribute);
}

std::string Checked(std::string folder) {
  if (folder.empty()) return folder;
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  const auto refuse = [&](const char* reason) {
    Fail(ErrorKind::kCannotWrite, "can't write ", folder, ": ", reason);
  };
  if (PathExists(folder) && !IsFolder(folder))
    refuse("a SavedModel is a folder, and this is a file; choose another path");
  if (!PathExists(folder) && !IsFolder(JoinPath(ParentPath(folder), ".")))
    refuse("the folder above it is missing; make that first");
  if (HoldsModelOfAnother(folder))
    refuse("it holds a SavedModel that TensorFlow wrote; remove that, or choose another path");
  return folder;
}

}  // namespace

SavedModelFolder::SavedModelFolder(const std::string& folder)
    : folder_(Checked(folder)), graph_(DraftOf(kGraphFile)) {}

std::string SavedModelFolder::FileIn(const std::string& folder) {
  return JoinPath(folder, kGraphFile);
}

// Folders are made only in Commit(), so that a failure leaves no empty one. Until then a file is
// beside the folder that it lacks.
std::string SavedModelFolder::DraftOf(std::string_view name) const {
  if (folder_.empty()) return kNullDevice;
  std::string path = JoinPath(folder_, name);
  if (IsFolder(ParentPath(path))) return path;
  return absl::StrCat(folder_, IsFolder(folder_) ? "/." : ".", BaseName(name));
}

AtomicFile& SavedModelFolder::variables_index() { return index_.emplace(DraftOf(kIndexFile)); }
AtomicFile& SavedModelFolder::variables_data() { return data_.emplace(DraftOf(kDataFile)); }

int64_t SavedModelFolder::size() const {
  return graph_.size() + (index_ && data_ ? index_->size() + data_->size() : 0);
}

void SavedModelFolder::Commit() {
  if (folder_.empty()) return graph_.Commit();
  const SignalShield shield;
  const bool is_new = !IsFolder(folder_);
  const std::string variables = JoinPath(folder_, kVariablesFolder);
  const bool had_folder_for_variables = IsFolder(variables);
  const auto commit = [&](AtomicFile& file, std::string_view name, bool is_in_place) {
    is_in_place ? file.Commit() : file.CommitAs(JoinPath(folder_, name));
  };
  const auto remove_variables = [&] {
    for (const std::string_view name : {kDataFile, kIndexFile}) RemoveFile(JoinPath(folder_, name));
    RemoveEmptyFolder(variables);
  };
  MakeFolder(index_ ? variables : folder_);
  try {
    if (index_ && data_) {
      commit(*data_, kDataFile, had_folder_for_variables);
      commit(*index_, kIndexFile, had_folder_for_variables);
    }
    commit(graph_, kGraphFile, !is_new);
  } catch (const Error&) {
    if (!had_folder_for_variables) remove_variables();
    if (is_new) RemoveEmptyFolder(folder_);
    throw;
  }
  if (!index_ && PathExists(JoinPath(folder_, kIndexFile))) remove_variables();
}

}  // namespace tf2onnx
