#include "base/file_kind.h"

#include <filesystem>

namespace tf2onnx {

namespace fs = std::filesystem;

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

}  // namespace tf2onnx
