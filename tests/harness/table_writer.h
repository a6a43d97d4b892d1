#pragma once

#include <snappy.h>

#include <string>

#include "base/checksum.h"
#include "emitter/tensorflow/table_writer.h"
#include "emitter/wire_format.h"
#include "loader/format.h"
#include "loader/tensorflow/byte_reader.h"
#include "loader/tensorflow/sorted_table.h"

namespace tf2onnx {

// Appends a block of a checkpoint's table with the right checksum, whatever is in it.
inline std::string AddBlock(std::string& file, const std::string& entries, bool compress) {
  std::string block = entries + Fixed32(0) + Fixed32(1);
  if (compress) snappy::Compress(std::string(block).data(), block.size(), &block);
  return AddStoredBlock(file, block + static_cast<char>(compress));
}

}  // namespace tf2onnx
