#pragma once

#include <snappy.h>

#include <map>
#include <string>
#include <string_view>

#include "base/checksum.h"
#include "emitter/wire_format.h"
#include "loader/format.h"
#include "loader/tensorflow/byte_reader.h"
#include "loader/tensorflow/sorted_table.h"

// Writes a checkpoint's table with right checksums, whatever is in it.
namespace tf2onnx {

inline std::string Fixed32(uint32_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

inline std::string TableEntry(size_t shared, const std::string& suffix, const std::string& value) {
  return Varint(shared) + Varint(suffix.size()) + Varint(value.size()) + suffix + value;
}

// Appends a block, whose last byte names its compression, and returns its handle.
inline std::string AddStoredBlock(std::string& file, const std::string& block) {
  std::string handle = Varint(file.size()) + Varint(block.size() - 1);
  file += block + Fixed32(Masked(Checksum(block)));
  return handle;
}

inline std::string AddBlock(std::string& file, const std::string& entries, bool compress) {
  std::string block = entries + Fixed32(0) + Fixed32(1);
  if (compress) snappy::Compress(std::string(block).data(), block.size(), &block);
  return AddStoredBlock(file, block + static_cast<char>(compress));
}

inline std::string TableFooter(const std::string& index_handle) {
  std::string footer = Varint(0) + Varint(0) + index_handle;
  footer.resize(40);
  return footer + std::string(kTableMagic);
}

// With a block for each record.
inline std::string TableOf(const std::map<std::string, std::string>& records) {
  std::string file;
  std::string index;
  for (const auto& [key, value] : records) {
    index += TableEntry(0, key, AddBlock(file, TableEntry(0, key, value), false));
  }
  const std::string footer = TableFooter(AddBlock(file, index, false));
  return file + footer;
}

}  // namespace tf2onnx
