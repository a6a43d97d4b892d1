#pragma once

#include <cstdint>
#include <string_view>

#include "crc32c/crc32c.h"

namespace tf2onnx {

// The CRC-32C of `bytes`, continuing from that of the bytes before them. Abseil's uses the
// processor's instruction only if it was compiled for it; this one asks at run time.
inline uint32_t Checksum(std::string_view bytes, uint32_t before = 0) {
  return crc32c::Extend(before, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace tf2onnx
