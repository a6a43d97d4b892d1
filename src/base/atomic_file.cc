#include "base/atomic_file.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/file_kind.h"
#include "base/input_watch.h"
#include "base/os/os.h"

namespace tf2onnx {
namespace {

namespace fs = std::filesystem;

fs::path FolderOf(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

std::string TemporaryNameBeside(const std::string& path) {
  std::random_device random;
  return FolderOf(path) / absl::StrCat(".tf2onnx-", absl::Hex(random()), absl::Hex(random()));
}

std::string TargetOf(const std::string& path) {
  const std::string target = FollowLinks(path);
  std::error_code failure;
  const fs::path canonical = fs::weakly_canonical(target, failure);
  return failure ? target : canonical.string();
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  if (NamesOpenFile(path_)) {
    // Writing goes on where the file's opener left it, so that `>> log` appends.
    const std::optional<int> own = OwnDescriptorAt(path_);
    descriptor_ = own ? os::Duplicate(*own) : os::Open(path_, os::Access::kAppend);
    if (descriptor_ < 0) FailToWrite(errno);
    return;
  }
  const std::optional<os::FileStatus> earlier = os::StatusOf(path_);
  if (!earlier && errno != ENOENT) FailToWrite(errno);
  if (earlier && earlier->type != fs::file_type::regular) {
    // Renaming over /dev/null or a pipe would destroy it.
    descriptor_ = os::Open(path_, os::Access::kWrite);
    if (descriptor_ < 0) FailToWrite(errno);
    return;
  }
  if (path_.ends_with('/')) FailToWrite(EISDIR);
  target_ = TargetOf(path_);
  OpenTemporary();
  if (earlier) os::SetPermissions(descriptor_, earlier->permissions);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) os::Close(descriptor_);
  if (!temporary_.empty()) static_cast<void>(std::remove(temporary_.c_str()));
}

void AtomicFile::FailToWrite(int cause) const {
  const char* way_out = "choose another path";
  if (cause == ENOENT) way_out = "create its folder first";
  if (cause == EISDIR) way_out = "add the name of a file";
  if (cause == EACCES || cause == EROFS) way_out = "choose a folder that you may write to";
  if (os::IsOutOfSpace(cause)) way_out = "free some space or choose another disk";
  if (cause == EFBIG) way_out = "raise 'ulimit -f' or choose another disk";
  Fail(ErrorKind::kCannotWrite, "can't write ", path_, ": ", std::strerror(cause), "; ", way_out);
}

void AtomicFile::OpenTemporary() {
  // A file without a name leaves nothing behind even when we are killed.
  descriptor_ = os::Open(FolderOf(target_), os::Access::kCreateUnnamed);
  if (descriptor_ >= 0) return;
  shield_.emplace();
  const std::string name = TemporaryNameBeside(target_);
  descriptor_ = os::Open(name, os::Access::kCreate);
  if (descriptor_ < 0) FailToWrite(errno);
  temporary_ = name;
}

void AtomicFile::Reserve(int64_t size) {
  if (!target_.empty() && !os::ExceedsFileSizeLimit(size)) os::Reserve(descriptor_, size);
}

void AtomicFile::Write(std::string_view bytes) {
  size_ += std::ssize(bytes);
  // Writing past the limit would end the process with SIGXFSZ.
  if (!target_.empty() && os::ExceedsFileSizeLimit(size_)) FailToWrite(EFBIG);
  while (!bytes.empty()) {
    if (os::IsStopSignalWaiting()) FailToWrite(EINTR);
    const int64_t count = os::Write(descriptor_, bytes);
    if (count < 0 && errno != EINTR) FailToWrite(errno);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void AtomicFile::CommitAs(const std::string& path) {
  path_ = target_ = path;
  Commit();
}

void AtomicFile::Commit() {
  InputWatch::RequireNoChange();
  if (target_.empty()) return;
  if (temporary_.empty()) {
    if (os::GiveName(descriptor_, target_)) return;
    // Only a rename can replace a file.
    shield_.emplace();
    const std::string name = TemporaryNameBeside(target_);
    if (!os::GiveName(descriptor_, name)) FailToWrite(errno);
    temporary_ = name;
  }
  if (!os::Close(std::exchange(descriptor_, -1))) FailToWrite(errno);
  std::error_code failure;
  fs::rename(temporary_, target_, failure);
  if (failure) FailToWrite(failure.default_error_condition().value());
  temporary_.clear();
  shield_.reset();
}

}  // namespace tf2onnx
