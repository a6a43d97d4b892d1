#pragma once

#include <map>
#include <string>
#include <string_view>

// Writes the table that loader/tensorflow/sorted_table.h reads.
namespace tf2onnx {

std::string TableOf(const std::map<std::string, std::string>& records);

// Its parts.

std::string Fixed32(uint32_t number);
// The key is `suffix`, behind the first `shared` bytes of the key before it.
std::string TableEntry(size_t shared, const std::string& suffix, const std::string& value);
// Appends a block, whose last byte names its compression, and returns its handle.
std::string AddStoredBlock(std::string& file, const std::string& block);
std::string TableFooter(const std::string& index_handle);

}  // namespace tf2onnx
