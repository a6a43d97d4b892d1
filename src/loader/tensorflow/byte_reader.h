#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace tf2onnx {

// Reads the fields of a checkpoint's binary layout, and fails rather than run past the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view Take(uint64_t count) {
    if (count > rest_.size()) FailInvalid("it ends too early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint32_t Fixed32() {
    uint32_t number = 0;
    Take(sizeof(number)).copy(reinterpret_cast<char*>(&number), sizeof(number));
    return number;
  }

  uint64_t Varint() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(Take(1)[0]);
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
    FailInvalid("a number in it is too long");
  }

 private:
  std::string_view rest_;
};

// A CRC-32C as checkpoints store it.
inline uint32_t Masked(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8U; }

}  // namespace tf2onnx
