#include "emitter/tensorflow/saved_model_folder.h"

#include "absl/strings/match.h"
#include "base/error.h"
#include "base/file_system.h"
#include "emitter/tensorflow/tensorflow_writer.h"

namespace tf2onnx {
namespace {

bool HoldsModelOfAnother(const std::string& folder) {
  for (const char* name : {"variables", "fingerprint.pb", "saved_model.pbtxt"}) {
    const std::string path = JoinPath(folder, name);
    if (PathExists(path) && !(IsFolder(path) && ListFolder(path).empty())) return true;
  }
  const std::string head = FirstBytes(SavedModelFolder::FileIn(folder), kMarkedBytes);
  return !head.empty() && !absl::StrContains(head, kOnnxValuesAttribute);
}

std::string Checked(std::string folder) {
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

// A new folder is created only in Commit(), so that a failure leaves no empty one. Until then the
// file is beside it.
SavedModelFolder::SavedModelFolder(const std::string& folder)
    : folder_(Checked(folder)),
      is_new_(!IsFolder(folder_)),
      file_(is_new_ ? folder_ + ".saved_model.pb" : FileIn(folder_)) {}

std::string SavedModelFolder::FileIn(const std::string& folder) {
  return JoinPath(folder, "saved_model.pb");
}

void SavedModelFolder::Commit() {
  if (!is_new_) {
    file_.Commit();
    return;
  }
  const SignalShield shield;
  MakeFolder(folder_);
  try {
    file_.CommitAs(FileIn(folder_));
  } catch (const Error&) {
    RemoveEmptyFolder(folder_);
    throw;
  }
}

}  // namespace tf2onnx
