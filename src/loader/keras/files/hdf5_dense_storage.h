#pragma once

#include <string_view>
#include <vector>

#include "loader/keras/files/hdf5_cursor.h"

namespace tf2onnx {

// The link messages in a group's fractal heap. Its index, a B-tree of version 2, says where in the
// heap they are.
std::vector<std::string_view> ReadHdf5DenseLinks(uint64_t heap, uint64_t index, Hdf5Space& space);

}  // namespace tf2onnx
