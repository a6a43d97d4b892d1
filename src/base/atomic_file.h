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

  void Write(std::string_view bytes);
  // Fails if an input has changed meanwhile; see InputWatch.
  void Commit();
  // Under another name in the same folder.
  void CommitAs(const std::string& path);
  // With symbolic links followed; empty for a pipe, a device or a file that was open already.
  const std::string& target() const { return target_; }
  int64_t size() const { return size_; }

 private:
  [[noreturn]] void FailToWrite(int cause) const;
  void OpenTemporary();
  bool LinkTo(const std::string& name) const;
  void RequireRoomFor(int64_t size) const;

  std::string path_;
  std::string target_;
  std::string temporary_;  // Empty while the file has no name.
  // While the file has a temporary name.
  std::optional<SignalShield> shield_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

}  // namespace tf2onnx
