#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// Fuzz inputs that are JSON, a zero byte, and weights. Changing bytes at random seldom leaves JSON,
// so these are changed value by value.
namespace tf2onnx {

inline std::string_view JsonIn(std::string_view input) { return input.substr(0, input.find('\0')); }

// For LLVMFuzzerCustomMutator. What has no JSON gets libFuzzer's own mutations.
size_t MutateJson(uint8_t* data, size_t size, size_t max_size, unsigned seed);

}  // namespace tf2onnx
