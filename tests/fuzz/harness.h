#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "base/error.h"

// What every fuzz target needs.
namespace tf2onnx {

inline std::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// A folder of this process, removed at exit.
const std::string& ScratchFolder();

// Writes a file in that folder, with the folders above it, and returns its path.
std::string WriteScratchFile(std::string_view name, std::string_view content);

// Aborts, which the fuzzer reports as a finding.
void Require(bool holds, std::string_view promise);

// For what the public API returns: any status but one that means exit code 1.
void RequireNoFaultOfOurs(const absl::Status& status);

// Whether `step` ran to its end. It may refuse its input, but not in a way that means exit code 1.
template <typename Step>
bool Accepts(const Step& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    Require(error.kind() != ErrorKind::kInternal, error.what());
    return false;
  }
}

}  // namespace tf2onnx
