#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "base/mapped_file.h"

namespace tf2onnx {

// Computes checksums of parts of files on another thread, before they are asked for.
class EarlyChecksums {
 public:
  EarlyChecksums() = default;
  EarlyChecksums(const EarlyChecksums&) = delete;
  EarlyChecksums& operator=(const EarlyChecksums&) = delete;
  ~EarlyChecksums() { stops_ = true; }

  // All calls must come before Start().
  void Add(std::shared_ptr<const MappedFile> file, std::string_view bytes);
  void Start();
  // Works for any part. Waits if the other thread is at it, and else does the work itself.
  uint32_t Of(const MappedFile& file, std::string_view bytes);

 private:
  struct Part {
    uint32_t Checksum();

    std::shared_ptr<const MappedFile> file;
    std::string_view bytes;
    std::once_flag once;
    uint32_t checksum = 0;
  };

  std::map<const char*, Part> parts_;
  std::atomic<bool> stops_ = false;
  // Last, so that the thread has ended before the parts go.
  std::future<void> worker_;
};

}  // namespace tf2onnx
