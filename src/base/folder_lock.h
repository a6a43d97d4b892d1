#pragma once

#include <string>

namespace tf2onnx {

// Makes conversions into one folder take turns. It does without where the file system has no
// locks, or after some seconds, as the holder may be the script that started us.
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
