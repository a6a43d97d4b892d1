#pragma once

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <string_view>

#include "base/error.h"

namespace tf2onnx {

// The address of what has no place in the file.
inline constexpr uint64_t kHdf5Nowhere = ~uint64_t{0};

// For a way of storing that Keras does not use. The message follows the file's name.
template <typename... Parts>
[[noreturn]] void FailHdf5Feature(const Parts&... parts) {
  FailUnsupported("uses HDF5's ", parts..., ", which Keras does not write; rewrite the HDF5 file ",
                  "with 'h5repack --low=0 --native --merge -l CONTI -f NONE OLD.h5 NEW.h5'");
}

// The same for values that no rewriting would make readable, such as complex numbers.
template <typename... Parts>
[[noreturn]] void FailHdf5Type(const Parts&... parts) {
  FailUnsupported("holds values of HDF5's ", parts..., ", which are not supported; export the ",
                  "model from Keras with model.export(FOLDER), and convert that folder");
}

// Reads the little-endian fields of one structure, and fails at its end.
class Hdf5Cursor {
 public:
  explicit Hdf5Cursor(std::string_view bytes) : rest_(bytes) {}

  size_t size() const { return rest_.size(); }

  std::string_view Take(uint64_t count) {
    if (count > rest_.size()) FailInvalid("an HDF5 structure is shorter than its fields");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  // Also passes the padding up to a multiple of 8 bytes.
  std::string_view TakePadded(uint64_t count) {
    const std::string_view taken = Take(count);
    rest_.remove_prefix(std::min<uint64_t>((8 - count % 8) % 8, rest_.size()));
    return taken;
  }
  void Skip(uint64_t count) { Take(count); }
  void Expect(std::string_view signature) {
    if (Take(signature.size()) != signature)
      FailInvalid("an HDF5 structure lacks its signature ", signature);
  }

  uint64_t Number(size_t width) {
    uint64_t number = 0;
    for (const char byte : Take(width) | std::views::reverse)
      number = number << 8 | static_cast<uint8_t>(byte);
    return number;
  }
  uint64_t U8() { return Number(1); }
  uint64_t U16() { return Number(2); }
  uint64_t U32() { return Number(4); }
  uint64_t U64() { return Number(8); }

 private:
  std::string_view rest_;
};

// The bytes of an HDF5 file from its superblock on, where its addresses count from.
//
// Structures may point at each other in circles, or many at one. So all that is read is counted,
// and a file may ask for a few times its own size.
class Hdf5Space {
 public:
  explicit Hdf5Space(std::string_view bytes)
      : bytes_(bytes), allowance_(kTimesRead * bytes.size()) {}

  Hdf5Cursor At(uint64_t address, uint64_t count) { return Hdf5Cursor(Read(address, count)); }
  std::string_view Read(uint64_t address, uint64_t count) {
    if (address > bytes_.size() || count > bytes_.size() - address)
      FailInvalid("an HDF5 structure or its data lies outside the file");
    Charge(count);
    return bytes_.substr(address, count);
  }
  // For work or memory that stands for bytes which are already read.
  void Charge(uint64_t count) {
    if (count > allowance_)
      FailInvalid("its HDF5 structures form a circle, or expand to many times its size");
    allowance_ -= count;
  }

 private:
  static constexpr uint64_t kTimesRead = 6;

  std::string_view bytes_;
  uint64_t allowance_;
};

}  // namespace tf2onnx
