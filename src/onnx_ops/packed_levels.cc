#include "onnx_ops/packed_levels.h"

#include <algorithm>

namespace tf2onnx {

Tensor Unpacked(const Tensor& packed, int bits, DType dtype, const Ints& shape) {
  const int64_t count = ElementCount(shape);
  const int sign = IsSigned(dtype) ? 1 << (bits - 1) : 0;
  return Tensor::Computed(dtype, shape, {packed}, [=](char* out) {
    const Bytes bytes = packed.Read();
    const char* data = bytes.data();
    for (int64_t i = 0; i < count; ++i) {
      const int level =
          (static_cast<uint8_t>(data[i * bits / 8]) >> (i * bits % 8)) & ((1 << bits) - 1);
      out[i] = static_cast<char>((level ^ sign) - sign);
    }
  });
}

Tensor Unpacked(const Tensor& levels) {
  if (!HasFourBits(levels.dtype())) return levels;
  const DType dtype = levels.dtype() == DType::kInt4 ? DType::kInt8 : DType::kUInt8;
  return Tensor::Derived("unpacked", {levels}, Unpacked(levels, 4, dtype, levels.shape()));
}

std::optional<Tensor> InFourBits(const Tensor& levels) {
  if (!IsInteger(levels.dtype()) || SizeOf(levels.dtype()) != 1) return std::nullopt;
  const bool is_signed = IsSigned(levels.dtype());
  const auto fits = [is_signed](char level) {
    return static_cast<uint8_t>(level + (is_signed ? 8 : 0)) < 16;
  };
  bool all_fit = true;
  levels.ReadInPieces(
      [&](std::string_view piece) { all_fit = all_fit && std::ranges::all_of(piece, fits); });
  if (!all_fit) return std::nullopt;
  const auto pack = [levels](char* out) {
    const Bytes bytes = levels.Read();
    const char* wide = bytes.data();
    for (int64_t i = 0; i < levels.size(); i += 2) {
      const unsigned high = i + 1 < levels.size() ? wide[i + 1] & 0xf : 0;
      out[i / 2] = static_cast<char>((wide[i] & 0xf) | high << 4);
    }
  };
  const DType dtype = is_signed ? DType::kInt4 : DType::kUInt4;
  return Tensor::Derived("in 4 bits", {levels},
                         Tensor::Computed(dtype, levels.shape(), {levels}, pack));
}

}  // namespace tf2onnx
