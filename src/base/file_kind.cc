#include "base/file_kind.h"

#include <filesystem>

#include "absl/strings/numbers.h"
#include "base/os/os.h"

namespace tf2onnx {
namespace {

namespace fs = std::filesystem;

fs::path RealFolderOf(const fs::path& path) { return RealPath(path.parent_path() / "."); }

bool IsAmongDescriptors(const fs::path& path) { return os::ListsOpenFiles(RealFolderOf(path)); }

}  // namespace

FileKind KindOfFile(const std::string& path) {
  std::error_code ignored;
  switch (fs::status(path, ignored).type()) {
    case fs::file_type::regular:
      return FileKind::kFile;
    case fs::file_type::directory:
      return FileKind::kFolder;
    case fs::file_type::not_found:
      return fs::is_symlink(path, ignored) ? FileKind::kBrokenLink : FileKind::kAbsent;
    case fs::file_type::none:
      return FileKind::kUnknown;
    default:
      return FileKind::kPipeOrDevice;
  }
}

std::string RealPath(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? path : real.string();
}

std::string FollowLinks(const std::string& path) {
  constexpr int kMostLinks = 40;
  fs::path target = path;
  std::error_code ignored;
  for (int i = 0; i < kMostLinks && fs::is_symlink(target, ignored) && !IsAmongDescriptors(target);
       ++i)
    target = target.parent_path() / fs::read_symlink(target, ignored);
  return target;
}

bool NamesOpenFile(const std::string& path) { return IsAmongDescriptors(FollowLinks(path)); }

std::optional<int> OwnDescriptorAt(const std::string& path) {
  const fs::path target = FollowLinks(path);
  int descriptor = 0;
  const bool is_own = os::ListsOwnOpenFiles(RealFolderOf(target));
  if (!is_own || !absl::SimpleAtoi(target.filename().string(), &descriptor)) return std::nullopt;
  return descriptor;
}

}  // namespace tf2onnx
