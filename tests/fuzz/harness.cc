#include "fuzz/harness.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/log/globals.h"
#include "base/file_system.h"
#include "tf2onnx/common.h"

// Protobuf would print a line for each name that is not UTF-8.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  return 0;
}

namespace tf2onnx {
namespace {

struct TemporaryFolder {
  TemporaryFolder() { Require(mkdtemp(path.data()) != nullptr, "a scratch folder can be made"); }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  std::string path = std::filesystem::temp_directory_path() / "tf2onnx-fuzz-XXXXXX";
};

}  // namespace

const std::string& ScratchFolder() {
  static const TemporaryFolder folder;
  return folder.path;
}

std::string WriteScratchFile(std::string_view name, std::string_view content) {
  std::string path = JoinPath(ScratchFolder(), name);
  MakeFolder(ParentPath(path));
  // Overwriting would change the bytes under an earlier mapping.
  RemoveFile(path);
  Require((std::ofstream(path, std::ios::binary) << content << std::flush).good(),
          "a scratch file can be written");
  return path;
}

void Require(bool holds, std::string_view promise) {
  if (holds) return;
  std::cerr << "broken: " << promise << '\n';
  std::abort();
}

void RequireNoFaultOfOurs(const absl::Status& status) {
  Require(ExitCodeOf(status) != ExitCode::kInternalError, status.message());
}

}  // namespace tf2onnx
