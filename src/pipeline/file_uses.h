#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tf2onnx/common.h"

namespace tf2onnx {

// The files that a command reads and writes. An empty path is no file.
class FileUses {
 public:
  // Starts with the files of the model, as far as they can be found without loading it.
  explicit FileUses(const Source& source);

  void Reads(std::string_view role, const std::vector<std::string>& paths);
  void ReadsModel(const std::vector<std::string>& paths);
  void Writes(std::string_view flag, const std::string& path);

  // Fails where an output is an input or another output, under any name.
  void FailOnClash() const;
  // Whether a file that is written has no other use.
  bool IsUsedOnce(const std::string& path) const;

 private:
  struct Use {
    std::string role;
    std::string path;
  };
  std::vector<Use> reads_;
  std::vector<Use> writes_;
};

}  // namespace tf2onnx
