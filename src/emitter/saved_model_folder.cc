#include "emitter/saved_model_folder.h"

#include "base/error.h"
#include "base/file_system.h"

namespace tf2onnx {
namespace {

std::string Checked(std::string folder) {
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  if (PathExists(folder) && !IsFolder(folder))
    Fail(ErrorKind::kCannotWrite, "can't write ", folder,
         ": a SavedModel is a folder, and this is a file; choose another path");
  for (const char* name : {"variables", "fingerprint.pb", "saved_model.pbtxt"}) {
    const std::string path = JoinPath(folder, name);
    if (PathExists(path) && !(IsFolder(path) && ListFolder(path).empty()))
      Fail(ErrorKind::kCannotWrite, "can't write ", folder,
           ": it holds a SavedModel that TensorFlow wrote; remove that, or choose another path");
  }
  return folder;
}

}  // namespace

// For a new folder, the file is made beside its place, so that a failure leaves no empty folder.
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
