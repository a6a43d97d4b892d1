#include "base/file_system.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/file_kind.h"

namespace tf2onnx {
namespace {

namespace fs = std::filesystem;

fs::path WithoutTrailingSlash(const fs::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace

bool PathExists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool IsPipeOrDevice(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

bool IsStream(const std::string& path) { return IsPipeOrDevice(path) || NamesOpenFile(path); }

int64_t SizeOfFile(const std::string& path) {
  std::error_code error;
  const auto size = static_cast<int64_t>(fs::file_size(path, error));
  return error ? 0 : size;
}

bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

bool IsInside(const std::string& folder, const std::string& path) {
  std::error_code error;
  const fs::path route = fs::relative(fs::absolute(path, error),
                                      fs::absolute(folder.empty() ? "." : folder, error), error);
  return !error && !route.empty() && *route.begin() != "..";
}

void RemoveEmptyFolder(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fs::remove(path, ignored);
}

void MakeFolder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) Fail(ErrorKind::kCannotWrite, "can't make the folder ", folder, ": ", error.message());
}

void RemoveFile(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
}

std::vector<std::string> ListFolder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string ParentPath(std::string_view path) { return WithoutTrailingSlash(path).parent_path(); }

std::string BaseName(std::string_view path) {
  std::error_code ignored;
  return WithoutTrailingSlash(fs::absolute(path, ignored).lexically_normal()).filename();
}

std::string WithoutExtension(const std::string& name) {
  const size_t dot = name.rfind('.');
  return name.substr(0, dot == 0 ? std::string::npos : dot);
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  return fs::path(folder) / name;
}

std::string FirstBytes(const std::string& path, size_t count) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return "";
  std::string bytes(count, '\0');
  std::ifstream file(path, std::ios::binary);
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

}  // namespace tf2onnx
