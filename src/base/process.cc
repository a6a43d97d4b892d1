#include "base/process.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>

#include "base/error.h"
#include "base/os/os.h"
#include "base/signal_shield.h"

namespace tf2onnx {
namespace {

namespace fs = std::filesystem;

std::mutex scratch_mutex;
std::vector<std::string> scratch_folders;

void RemoveFolder(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

}  // namespace

ScratchFolder::ScratchFolder() {
  const std::string given = EnvironmentVariable("TMPDIR");
  std::error_code ignored;
  const fs::path parent =
      fs::absolute(given.empty() ? os::kDefaultTemporaryFolder : given, ignored);
  path_ = parent / "tf2onnx-XXXXXX";
  if (!os::MakePrivateFolder(path_)) {
    Fail(ErrorKind::kCannotWrite, "can't make a temporary folder in ", parent.string(), ": ",
         std::strerror(errno), "; set TMPDIR to another place");
  }
  const std::scoped_lock lock(scratch_mutex);
  scratch_folders.push_back(path_);
}

ScratchFolder::~ScratchFolder() {
  RemoveFolder(path_);
  const std::scoped_lock lock(scratch_mutex);
  std::erase(scratch_folders, path_);
}

void ScratchFolder::RemoveAll() {
  const std::scoped_lock lock(scratch_mutex);
  for (const std::string& folder : scratch_folders) RemoveFolder(folder);
}

std::string ScratchFolder::PathOf(const std::string& name) const { return fs::path(path_) / name; }

ProcessResult RunProcess(const std::vector<std::string>& arguments, const std::string& log) {
  const SignalShield shield;
  const std::optional<std::string> problem = os::Run(arguments, log);
  return {problem.has_value(), problem ? *problem : std::strerror(errno)};
}

std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace tf2onnx
