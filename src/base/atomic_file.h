#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/signal_shield.h"

namespace tf2onnx {

// A file that appears whole at Commit(), or not at all. Until then an earlier file stays as it is.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // Optional. Writing is a quarter faster if the file system knows the size beforehand.
  void Reserve(int64_t size);
  void Write(std::string_view bytes);
  // Fails if an input has changed meanwhile; see InputWatch.
  void Commit();
  // Commits under another name in the same folder.
  void CommitAs(const std::string& path);
  // The path with symbolic links followed. Empty for a pipe, a device or a file that was open
  // already.
  const std::string& target() const { return target_; }
  int64_t size() const { return size_; }

 private:
  [[noreturn]] void FailToWrite(int cause) const;
  void OpenTemporary();

  std::string path_;
  std::string target_;
  std::string temporary_;  // Empty while the file has no name.
  // Held while the file has a temporary name, so that Ctrl-C leaves none.
  std::optional<SignalShield> shield_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

}  // namespace tf2onnx
