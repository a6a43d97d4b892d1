#include "legalize/halved_tensor.h"

#include <algorithm>
#include <bit>

#include "ir/element.h"

namespace tf2onnx {
namespace {

// To nearest, ties to even. A cast calls a library function for each element; this vectorises.
uint16_t HalfBits(uint32_t bits) {
  constexpr int32_t kSmallestNormal = std::bit_cast<int32_t>(0x1p-14F);
  constexpr int32_t kOverflow = std::bit_cast<int32_t>(0x1p16F);
  constexpr int32_t kInfinity = 0x7f800000;
  constexpr int32_t kQuietNan = 0x200;
  constexpr int kLostBits = 13;
  const auto size = static_cast<int32_t>(bits & 0x7fffffff);
  // The last digit of 0.5 is worth the smallest float16, so the sum does the rounding.
  const float low = std::bit_cast<float>(std::min(size, kSmallestNormal));
  const int32_t steps_below = std::bit_cast<int32_t>(low + 0.5F) - std::bit_cast<int32_t>(0.5F);
  const int32_t high = std::min(std::max(size, kSmallestNormal), kOverflow) - kSmallestNormal;
  const int32_t steps_above = (high + 0xfff + ((high >> kLostBits) & 1)) >> kLostBits;
  const int32_t nan = size > kInfinity ? kQuietNan : 0;
  return ((bits >> 16) & 0x8000) | (steps_below + steps_above) | nan;
}

void Halve(std::string_view floats, char* out) {
  const int64_t count = std::ssize(floats) / 4;
  const char* in = floats.data();
  for (int64_t i = 0; i < count; ++i) Store(out, i, HalfBits(Load<uint32_t>(in, i)));
}

}  // namespace

Tensor Halved(const Tensor& tensor) {
  return Tensor::Computed(DType::kFloat16, tensor.shape(), {tensor}, [tensor](char* out) {
    tensor.ReadInPieces([&out](std::string_view piece) {
      Halve(piece, out);
      out += piece.size() / 2;
    });
  });
}

}  // namespace tf2onnx
