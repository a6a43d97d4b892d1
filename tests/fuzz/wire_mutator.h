#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Fuzz inputs in protobuf's wire format. Changing bytes at random nearly always breaks a length, so
// these are changed field by field, at any depth, without a schema.
namespace tf2onnx {

// For LLVMFuzzerCustomMutator. What is no message gets libFuzzer's own mutations.
size_t MutateMessage(uint8_t* data, size_t size, size_t max_size, unsigned seed);

// The payloads of the length-delimited fields of that number.
std::vector<std::string> Payloads(std::string_view message, int number);
// The last of them, or nothing.
std::string Payload(std::string_view message, int number);

}  // namespace tf2onnx
