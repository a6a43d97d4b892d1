#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace tf2onnx {

// Weights are read from their files until the very end, so a file that changes meanwhile would
// give a wrong model. A watch knows the files that its thread has mapped since it began.
class InputWatch {
 public:
  struct File {
    File(std::string file_path, int descriptor);
    bool HasChanged() const;

    std::string path;
    uint64_t device = 0;
    uint64_t inode = 0;
    int64_t size = 0;
    int64_t modified_nanoseconds = 0;
    std::atomic<bool> faulted = false;
  };

  InputWatch();
  InputWatch(const InputWatch&) = delete;
  InputWatch& operator=(const InputWatch&) = delete;
  ~InputWatch();

  // These use the thread's newest watch, and do nothing without one.
  static void Add(std::shared_ptr<const File> file);
  static std::optional<Error> Change();
  static void RequireNoChange();

 private:
  InputWatch* outer_;
  std::vector<std::shared_ptr<const File>> files_;
};

}  // namespace tf2onnx
