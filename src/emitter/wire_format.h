#pragma once

#include <cstdint>
#include <string>

namespace tf2onnx {

inline std::string Varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

// What stands in front of the `size` bytes of a length-delimited protobuf field.
inline std::string FieldHeader(int field_number, int64_t size) {
  return Varint(field_number << 3 | 2) + Varint(size);
}

}  // namespace tf2onnx
