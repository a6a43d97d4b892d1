#pragma once

#include <atomic>
#include <string_view>

namespace tf2onnx {

// Reading a mapped page that its file no longer has would end the process with SIGBUS. While this
// object lives, such a page of `mapping` reads as zeros instead, and `faulted` is set.
class FaultGuard {
 public:
  FaultGuard(std::string_view mapping, std::atomic<bool>& faulted);
  FaultGuard(const FaultGuard&) = delete;
  FaultGuard& operator=(const FaultGuard&) = delete;
  ~FaultGuard();

  struct Slot;

 private:
  Slot* slot_;
};

}  // namespace tf2onnx
