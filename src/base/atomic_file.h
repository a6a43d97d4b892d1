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
  // Under another name in the same folder.
  void CommitAs(const std::string& path);
  // With symbolic links followed; empty for a pipe or device.
  const std::string& target() const { return target_; }

 private:
  [[noreturn]] void FailToWrite() const;
  void OpenTemporary();
  void NameTemporary();

  std::string path_;
  std::string target_;
  std::string temporary_;  // Empty while the file has no name.
  int descriptor_ = -1;
};

}  // namespace tf2onnx
