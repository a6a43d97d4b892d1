#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/error.h"
#include "ir/dtype.h"

// The C++ types of tensor elements, and access to elements that may be unaligned.
namespace tf2onnx {

// Rounds to nearest, ties to even. Unlike _Float16, it exists in every compiler, and a loop over it
// is vectorised, as it has no branches and calls no library.
class Float16 {
 public:
  Float16() = default;
  explicit Float16(float value) {
    constexpr auto kSmallestNormal = std::bit_cast<int32_t>(0x1p-14F);
    constexpr auto kOverflow = std::bit_cast<int32_t>(0x1p16F);
    constexpr int32_t kQuietNan = 0x200;
    const auto wide = std::bit_cast<uint32_t>(value);
    const auto size = static_cast<int32_t>(wide & 0x7fffffff);
    // The result counts float16 steps from zero: first the subnormal ones, then the normal ones.
    // Adding 0.5 rounds to a subnormal step, as that is what the last bit of 0.5 is worth.
    const auto low = std::bit_cast<float>(std::min(size, kSmallestNormal));
    const int32_t steps_below = std::bit_cast<int32_t>(low + 0.5F) - std::bit_cast<int32_t>(0.5F);
    const int32_t high = std::min(std::max(size, kSmallestNormal), kOverflow) - kSmallestNormal;
    const int32_t steps_above = (high + 0xfff + ((high >> kLostBits) & 1)) >> kLostBits;
    bits_ =
        ((wide >> 16) & 0x8000) | (steps_below + steps_above) | (size > kInfinity ? kQuietNan : 0);
  }
  explicit Float16(double value) : Float16(RoundedToOdd(value)) {}

  explicit operator float() const {
    constexpr int32_t kExponentOffset = (127 - 15) << 23;
    const int32_t size = bits_ & 0x7fff;
    auto value = std::bit_cast<float>((size << kLostBits) + kExponentOffset);
    if (size < 0x400) value = static_cast<float>(size) * 0x1p-24F;                    // Subnormal.
    if (size >= 0x7c00) value = std::bit_cast<float>(size << kLostBits | kInfinity);  // Or NaN.
    return (bits_ & 0x8000) != 0 ? -value : value;
  }
  uint16_t bits() const { return bits_; }

 private:
  static constexpr int kLostBits = 13;
  static constexpr int32_t kInfinity = 0x7f800000;

  // Rounds towards zero, and sets the last bit if that was inexact. Rounding to nearest could land
  // on a tie between two float16 values that the double was not on.
  static float RoundedToOdd(double value) {
    const auto nearest = static_cast<float>(value);
    if (nearest == value || std::isnan(value)) return nearest;
    return std::bit_cast<float>(
        (std::bit_cast<uint32_t>(nearest) - (std::abs(nearest) > std::abs(value))) | 1);
  }

  uint16_t bits_ = 0;
};

class BFloat16 {
 public:
  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = wide + 0x7fff + ((wide >> 16) & 1);  // To nearest, ties to even.
    bits_ = std::isnan(value) ? 0x7fc0 : rounded >> 16;
  }
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits_} << 16); }

 private:
  uint16_t bits_ = 0;
};

template <typename T>
T Load(const char* data, int64_t index) {
  if constexpr (std::is_same_v<T, bool>) return data[index] != 0;
  T value;
  std::memcpy(&value, data + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void Store(char* data, int64_t index, T value) {
  std::memcpy(data + index * sizeof(T), &value, sizeof(T));
}

// A static_cast that is defined for every value. A float that the integer type can't hold gives
// what it gives on x86.
template <typename To, typename From>
To ConvertElement(From value) {
  if constexpr (std::is_same_v<From, BFloat16> || std::is_same_v<From, Float16>) {
    return ConvertElement<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Float16> && std::is_same_v<From, double>) {
    return Float16(value);
  } else if constexpr (std::is_same_v<To, BFloat16> || std::is_same_v<To, Float16>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    if (std::is_unsigned_v<To> && value >= 0 && value < 0x1p64) {
      return static_cast<To>(static_cast<uint64_t>(value));
    }
    using Wide = std::conditional_t<(std::numeric_limits<To>::digits > 31), int64_t, int32_t>;
    constexpr Wide kLowest = std::numeric_limits<Wide>::min();
    const bool fits = std::abs(value) < -static_cast<From>(kLowest);
    return static_cast<To>(fits ? static_cast<Wide>(value) : kLowest);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
}

// Calls `visit` with a zero of the C++ type that `dtype` means.
template <typename Visitor>
decltype(auto) VisitElementType(DType dtype, const Visitor& visit) {
  // clang-format off
  switch (dtype) {
    case DType::kBool: return visit(bool{});
    case DType::kInt8: return visit(int8_t{});
    case DType::kInt16: return visit(int16_t{});
    case DType::kInt32: return visit(int32_t{});
    case DType::kInt64: return visit(int64_t{});
    case DType::kUInt8: return visit(uint8_t{});
    case DType::kUInt16: return visit(uint16_t{});
    case DType::kUInt32: return visit(uint32_t{});
    case DType::kUInt64: return visit(uint64_t{});
    case DType::kFloat16: return visit(Float16{});
    case DType::kBFloat16: return visit(BFloat16{});
    case DType::kFloat32: return visit(float{});
    case DType::kFloat64: return visit(double{});
    default: FailUnsupported("computing with ", NameOf(dtype), " values is not supported");
  }
  // clang-format on
}

}  // namespace tf2onnx
