#include "loader/keras/files/hdf5_messages.h"

#include <array>

#include "base/checked_math.h"
#include "base/limits.h"

namespace tf2onnx {
namespace {

using namespace std::string_view_literals;

enum TypeClass : uint8_t {
  kIntegerClass = 0,
  kFloatClass = 1,
  kStringClass = 3,
  kOpaqueClass = 5,
  kEnumClass = 8,
  kVariableLengthClass = 9,
};
constexpr std::array kClassNames = {"integer",   "floating-point",  "time",     "string",
                                    "bit field", "opaque",          "compound", "reference",
                                    "enum",      "variable-length", "array",    "complex"};

void RequireAllBits(Hdf5Cursor& properties, uint64_t flags, int64_t size) {
  if ((flags & 1) != 0 && size > 1) FailHdf5Feature("big-endian numbers");
  const uint64_t offset = properties.U16();
  if (offset != 0 || std::cmp_not_equal(properties.U16(), 8 * size))
    FailHdf5Type("numbers with unused bits");
}

DType IntegerType(Hdf5Cursor& properties, uint64_t flags, int64_t size) {
  RequireAllBits(properties, flags, size);
  const bool is_signed = (flags & 8) != 0;
  for (const DType dtype : {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64,
                            DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64}) {
    if (SizeOf(dtype) == size && IsSigned(dtype) == is_signed) return dtype;
  }
  FailHdf5Type("integers of ", size, " bytes");
}

DType FloatType(Hdf5Cursor& properties, uint64_t flags, int64_t size) {
  RequireAllBits(properties, flags, size);
  // The exponent's place and width, the mantissa's, and the exponent's bias.
  const std::string_view fields = properties.Take(8);
  constexpr std::array<std::pair<DType, std::string_view>, 4> kFormats = {
      {{DType::kFloat16, "\x0a\x05\0\x0a\x0f\0\0\0"sv},
       {DType::kBFloat16, "\x07\x08\0\x07\x7f\0\0\0"sv},
       {DType::kFloat32, "\x17\x08\0\x17\x7f\0\0\0"sv},
       {DType::kFloat64, "\x34\x0b\0\x34\xff\x03\0\0"sv}}};
  // The sign is the highest bit, and the mantissa's first bit is implied.
  const bool is_usual = std::cmp_equal(flags >> 8, 8 * size - 1) && (flags & 0x70) == 0x20;
  for (const auto& [dtype, format] : kFormats) {
    if (is_usual && SizeOf(dtype) == size && fields == format) return dtype;
  }
  FailHdf5Type("floats of ", 8 * size, " bits in an unusual format");
}

// h5py writes a bool as an enum over one byte, with the members FALSE = 0 and TRUE = 1.
bool IsBoolEnum(Hdf5Cursor& properties, uint64_t member_count, int64_t size) {
  constexpr size_t kIntegerTypeSize = 12;
  if (member_count != 2 || size != 1) return false;
  properties.Skip(kIntegerTypeSize);
  const std::string_view members = properties.Take(properties.size());
  return members.starts_with("FALSE\0\0\0TRUE\0\0\0\0\0\1"sv) ||
         members.starts_with("FALSE\0TRUE\0\0\1"sv);
}

Hdf5Type ReadType(std::string_view message) {
  using Kind = Hdf5Type::Kind;
  constexpr int64_t kHeapReferenceSize = 16;
  Hdf5Cursor cursor(message);
  const uint64_t type_class = cursor.U8() & 15;
  const uint64_t flags = cursor.Number(3);
  const auto size = static_cast<int64_t>(cursor.U32());
  if (size == 0 || type_class >= kClassNames.size()) FailInvalid("an HDF5 type is malformed");
  if (type_class == kIntegerClass) return {Kind::kNumber, IntegerType(cursor, flags, size), size};
  if (type_class == kFloatClass) return {Kind::kNumber, FloatType(cursor, flags, size), size};
  if (type_class == kStringClass) return {Kind::kFixedString, DType::kString, size};
  if (type_class == kOpaqueClass) return {Kind::kOpaque, DType::kUnknown, size};
  if (type_class == kEnumClass && IsBoolEnum(cursor, flags, size))
    return {Kind::kNumber, DType::kBool, size};
  if (type_class == kVariableLengthClass && (flags & 15) == 1 && size == kHeapReferenceSize)
    return {Kind::kHeapString, DType::kString, size};
  FailHdf5Type(kClassNames[type_class], " types");
}

Ints ReadShape(std::string_view message) {
  constexpr uint64_t kHighestRank = 32;
  constexpr uint64_t kNullSpace = 2;
  Hdf5Cursor cursor(message);
  const uint64_t version = cursor.U8();
  const uint64_t rank = cursor.U8();
  if (version < 1 || version > 2 || rank > kHighestRank) FailInvalid("an HDF5 shape is malformed");
  cursor.Skip(1);
  if (version == 1) cursor.Skip(5);
  if (version == 2 && cursor.U8() == kNullSpace) return {0};
  Ints shape(rank);
  // An empty array may state any other sizes, so their product is checked too.
  int64_t product = 1;
  for (int64_t& size : shape) {
    size = static_cast<int64_t>(std::min<uint64_t>(cursor.U64(), kLargestSize + 1));
    product = CheckedMul(product, std::max<int64_t>(size, 1));
    if (product > kLargestSize) FailInvalid("an HDF5 shape is too large");
  }
  return shape;
}

uint64_t ByteSizeOf(const Hdf5Array& array) {
  return CheckedMul(ElementCount(array.shape), array.type.size);
}

struct AttributeParts {
  std::string_view name;
  std::string_view datatype;
  std::string_view dataspace;
  std::string_view data;
  bool shares_a_part = false;
};

AttributeParts SplitAttribute(std::string_view message) {
  Hdf5Cursor cursor(message);
  const uint64_t version = cursor.U8();
  if (version < 1 || version > 3) FailInvalid("an HDF5 attribute is malformed");
  const uint64_t flags = cursor.U8();
  const std::array sizes = {cursor.U16(), cursor.U16(), cursor.U16()};
  if (version == 3) cursor.Skip(1);
  const auto take = [&](uint64_t size) {
    return version == 1 ? cursor.TakePadded(size) : cursor.Take(size);
  };
  const std::string_view name = take(sizes[0]);
  return {name.substr(0, name.find('\0')), take(sizes[1]), take(sizes[2]),
          cursor.Take(cursor.size()), version > 1 && flags != 0};
}

std::string_view LocateData(std::string_view layout, uint64_t size, Hdf5Space& space) {
  enum : uint8_t { kCompact, kContiguous, kChunked, kVirtual };
  Hdf5Cursor cursor(layout);
  const uint64_t version = cursor.U8();
  if (version < 3) FailHdf5Feature("data layout of version ", version);
  const uint64_t kind = cursor.U8();
  if (kind == kChunked) FailHdf5Feature("chunked data");
  if (kind == kVirtual) FailHdf5Feature("virtual datasets");
  if (kind > kVirtual) FailInvalid("an HDF5 data layout is malformed");
  const uint64_t address = kind == kContiguous ? cursor.U64() : 0;
  const uint64_t stated_size = kind == kContiguous ? cursor.U64() : cursor.U16();
  if (stated_size != size)
    FailInvalid("its shape needs ", size, " bytes, but it has ", stated_size);
  if (size == 0) return "";
  // h5py would read zeros. But Keras fills each dataset that it makes, unless it is interrupted.
  if (address == kHdf5Nowhere) FailInvalid("its values were never written");
  if (kind == kContiguous) return space.Read(address, size);
  space.Charge(size);
  return cursor.Take(size);
}

}  // namespace

std::string_view NameOfHdf5Attribute(std::string_view message) {
  return SplitAttribute(message).name;
}

Hdf5Array ReadHdf5Attribute(std::string_view message) {
  const AttributeParts parts = SplitAttribute(message);
  if (parts.shares_a_part) FailHdf5Feature("shared types and shapes");
  Hdf5Array array = {ReadType(parts.datatype), ReadShape(parts.dataspace)};
  array.bytes = Hdf5Cursor(parts.data).Take(ByteSizeOf(array));
  return array;
}

Hdf5Array ReadHdf5Dataset(std::string_view datatype, std::string_view dataspace,
                          std::string_view layout, Hdf5Space& space) {
  Hdf5Array array = {ReadType(datatype), ReadShape(dataspace)};
  array.bytes = LocateData(layout, ByteSizeOf(array), space);
  return array;
}

}  // namespace tf2onnx
