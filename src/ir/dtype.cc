#include "ir/dtype.h"

#include <array>

namespace tf2onnx {
namespace {

struct Facts {
  std::string_view name;
  int64_t size;
  int digits;  // Binary digits of precision.
};

// In the order of DType. The types after "uint4" have no enumerator, as nothing computes with
// them: they are only named in messages, and handed on by `freeze`.
constexpr auto kFacts = std::to_array<Facts>({
    {"unknown", 0, 0},
    {"bool", 1, 1},
    {"int8", 1, 7},
    {"int16", 2, 15},
    {"int32", 4, 31},
    {"int64", 8, 63},
    {"uint8", 1, 8},
    {"uint16", 2, 16},
    {"uint32", 4, 32},
    {"uint64", 8, 64},
    {"float16", 2, 11},
    {"bfloat16", 2, 8},
    {"float32", 4, 24},
    {"float64", 8, 53},
    {"string", 0, 0},
    {"complex64", 8, 0},
    {"complex128", 16, 0},
    {"qint8", 1, 0},
    {"quint8", 1, 0},
    {"qint16", 2, 0},
    {"quint16", 2, 0},
    {"qint32", 4, 0},
    {"resource", 0, 0},
    {"variant", 0, 0},
    {"int4", 0, 0},
    {"uint4", 0, 0},
    {"float8_e5m2", 0, 0},
    {"float8_e4m3fn", 0, 0},
    {"float8_e4m3fnuz", 0, 0},
    {"float8_e4m3b11fnuz", 0, 0},
    {"float8_e5m2fnuz", 0, 0},
    {"int2", 0, 0},
    {"uint2", 0, 0},
    {"float4_e2m1fn", 0, 0},
});
static_assert(kFacts[static_cast<size_t>(DType::kUInt4)].name == "uint4");

const Facts& FactsOf(DType dtype) { return kFacts[static_cast<size_t>(dtype)]; }

}  // namespace

std::string_view NameOf(DType dtype) { return FactsOf(dtype).name; }

std::optional<DType> ParseDType(std::string_view name) {
  for (size_t i = 0; i < kFacts.size(); ++i) {
    if (kFacts[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

int64_t SizeOf(DType dtype) { return FactsOf(dtype).size; }

DType StorageType(DType dtype) {
  switch (dtype) {
    case DType::kComplex64:
      return DType::kFloat32;
    case DType::kComplex128:
      return DType::kFloat64;
    case DType::kQInt8:
      return DType::kInt8;
    case DType::kQUInt8:
      return DType::kUInt8;
    case DType::kQInt16:
      return DType::kInt16;
    case DType::kQUInt16:
      return DType::kUInt16;
    case DType::kQInt32:
      return DType::kInt32;
    default:
      return dtype;
  }
}

bool HoldsExactly(DType wide, DType narrow) {
  if (wide == narrow) return true;
  if (!IsNumberOrBool(wide) || !IsNumberOrBool(narrow)) return false;
  if (IsFloat(narrow)) return IsFloat(wide) && SizeOf(wide) > SizeOf(narrow);
  if (IsSigned(narrow) && IsUnsigned(wide)) return false;
  return FactsOf(wide).digits >= FactsOf(narrow).digits;
}

}  // namespace tf2onnx
