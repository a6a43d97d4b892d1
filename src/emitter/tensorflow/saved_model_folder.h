#pragma once

#include <string>

#include "base/atomic_file.h"

namespace tf2onnx {

// A SavedModel of one file, which appears whole at Commit(), or not at all.
class SavedModelFolder {
 public:
  // Fails if the folder holds a SavedModel that tf2onnx-cpp did not write.
  explicit SavedModelFolder(const std::string& folder);

  static std::string FileIn(const std::string& folder);
  AtomicFile& file() { return file_; }
  void Commit();

 private:
  std::string folder_;
  bool is_new_;
  AtomicFile file_;
};

}  // namespace tf2onnx
