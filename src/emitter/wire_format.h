#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "google/protobuf/io/coded_stream.h"

namespace tf2onnx {

inline std::string Varint(uint64_t number) {
  using google::protobuf::io::CodedOutputStream;
  std::array<uint8_t, 10> bytes{};
  return {bytes.data(), CodedOutputStream::WriteVarint64ToArray(number, bytes.data())};
}

// The tag and the length that precede `size` bytes in a protobuf field.
inline std::string FieldHeader(int field_number, int64_t size) {
  return Varint(field_number << 3 | 2) + Varint(size);
}

}  // namespace tf2onnx
