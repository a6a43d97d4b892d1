#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tf2onnx {

enum class DType : uint8_t {
  kUnknown,
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kString,
  // The rest occur only in TensorFlow graphs.
  kComplex64,
  kComplex128,
  kQInt8,
  kQUInt8,
  kQInt16,
  kQUInt16,
  kQInt32,
  kResource,
  kVariant,
  // Only in the weights of a legalized graph, with two elements in each byte.
  kInt4,
  kUInt4,
};

std::string_view NameOf(DType dtype);
std::optional<DType> ParseDType(std::string_view name);

// Bytes per element; 0 where that is no fixed whole number.
int64_t SizeOf(DType dtype);

inline bool IsSigned(DType dtype) { return dtype >= DType::kInt8 && dtype <= DType::kInt64; }
inline bool IsUnsigned(DType dtype) { return dtype >= DType::kUInt8 && dtype <= DType::kUInt64; }
inline bool IsInteger(DType dtype) { return IsSigned(dtype) || IsUnsigned(dtype); }
inline bool IsFloat(DType dtype) { return dtype >= DType::kFloat16 && dtype <= DType::kFloat64; }
inline bool IsNumberOrBool(DType dtype) { return dtype >= DType::kBool && dtype < DType::kString; }
inline bool IsComplex(DType dtype) {
  return dtype == DType::kComplex64 || dtype == DType::kComplex128;
}
inline bool HasFourBits(DType dtype) { return dtype == DType::kInt4 || dtype == DType::kUInt4; }
inline bool ExistsInOnnx(DType dtype) { return IsNumberOrBool(dtype) || dtype == DType::kString; }

// The ONNX type that stands for a TensorFlow one: a complex number is two floats, and a quantized
// number is an integer.
DType StorageType(DType dtype);

// Whether every value of `narrow` is also a value of `wide`.
bool HoldsExactly(DType wide, DType narrow);

}  // namespace tf2onnx
