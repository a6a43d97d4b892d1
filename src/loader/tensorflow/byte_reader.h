#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "google/protobuf/io/coded_stream.h"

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
    constexpr size_t kLongest = 10;
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(rest_.data()),
                                                  std::min(rest_.size(), kLongest));
    uint64_t number = 0;
    if (!stream.ReadVarint64(&number)) {
      FailInvalid(rest_.size() < kLongest ? "it ends too early" : "a number in it is too long");
    }
    rest_.remove_prefix(stream.CurrentPosition());
    return number;
  }

 private:
  std::string_view rest_;
};

// A CRC-32C as checkpoints store it.
inline uint32_t Masked(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8U; }

}  // namespace tf2onnx
