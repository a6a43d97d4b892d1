#pragma once

#include <map>
#include <string_view>

#include "loader/keras/files/hdf5_cursor.h"

// The members of an HDF5 group, from each of the ways in which a group can list them.
namespace tf2onnx {

struct Hdf5Link {
  // Of the member's header.
  uint64_t address = kHdf5Nowhere;
  // Set for a link that holds a path in place of an address.
  const char* unsupported_kind = nullptr;
};

using Hdf5Links = std::map<std::string_view, Hdf5Link>;

// The usual way: a B-tree, whose names are in a local heap.
void AddHdf5SymbolTable(std::string_view message, Hdf5Space& space, Hdf5Links& links);

// h5py moves a group to these two when it gets a name that is not ASCII. Up to 8 members have a
// message each, and more are in a fractal heap that the "link info" message points at.
void AddHdf5Link(std::string_view message, Hdf5Links& links);
void AddHdf5DenseLinks(std::string_view link_info, Hdf5Space& space, Hdf5Links& links);

}  // namespace tf2onnx
