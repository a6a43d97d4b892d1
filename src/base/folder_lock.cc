#include "base/folder_lock.h"

#include <cerrno>
#include <chrono>
#include <thread>

#include "base/os/os.h"

namespace tf2onnx {

FolderLock::FolderLock(const std::string& folder)
    : descriptor_(os::Open(folder.empty() ? "." : folder, os::Access::kFolder)) {
  if (descriptor_ < 0) return;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (!os::TryLock(descriptor_) && errno == EWOULDBLOCK &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) os::Close(descriptor_);
}

}  // namespace tf2onnx
