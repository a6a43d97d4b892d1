#pragma once

#include <string_view>

#include "ir/type.h"
#include "loader/keras/files/hdf5_cursor.h"

// The messages that say what an HDF5 dataset or attribute holds, and where.
namespace tf2onnx {

struct Hdf5Type {
  enum class Kind { kNumber, kFixedString, kHeapString, kOpaque };

  Kind kind = Kind::kNumber;
  // Unknown for an opaque type.
  DType dtype = DType::kUnknown;
  // The bytes of one element.
  int64_t size = 0;
};

// A dataset or an attribute.
struct Hdf5Array {
  Hdf5Type type;
  Ints shape;
  std::string_view bytes;
};

std::string_view NameOfHdf5Attribute(std::string_view message);
Hdf5Array ReadHdf5Attribute(std::string_view message);

Hdf5Array ReadHdf5Dataset(std::string_view datatype, std::string_view dataspace,
                          std::string_view layout, Hdf5Space& space);

}  // namespace tf2onnx
