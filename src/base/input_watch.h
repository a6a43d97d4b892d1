#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/os/os.h"

namespace tf2onnx {

// Weights are read from their files until the very end, so a file that changes meanwhile would
// give a wrong model. A watch lists the files that its thread maps, and tells if one has changed.
class InputWatch {
 public:
  struct File {
    bool HasChanged() const;

    std::string path;
    os::FileStatus status;  // When it was opened.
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
