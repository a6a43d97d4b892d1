#pragma once

#include <string>
#include <string_view>

namespace tf2onnx {

// A file that appears whole at Commit(), or not at all. Until then an earlier file stays as it is.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void Write(std::string_view bytes);
  void Commit();

 private:
  [[noreturn]] void FailToWrite() const;
  void OpenTemporary();
  void NameTemporary();

  std::string path_;
  std::string target_;     // `path_` with symbolic links followed; empty for a pipe or device.
  std::string temporary_;  // Empty while the file has no name.
  int descriptor_ = -1;
};

}  // namespace tf2onnx
