#pragma once

#include <string>

namespace tf2onnx {

// Makes conversions into one folder take turns. It goes on without the lock if the file system has
// none. It also does after five seconds, because the holder may be the script that started us.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

}  // namespace tf2onnx
