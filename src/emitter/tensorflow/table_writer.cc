#include "emitter/tensorflow/table_writer.h"

#include <vector>

#include "base/checksum.h"
#include "emitter/wire_format.h"
#include "loader/format.h"
#include "loader/tensorflow/byte_reader.h"

namespace tf2onnx {
namespace {

// A block ends with the places of the entries that have their whole key, for a binary search.
std::string AddEntries(std::string& file, const std::vector<std::string>& entries) {
  constexpr char kNotCompressed = 0;
  std::string block;
  std::string places;
  for (const std::string& entry : entries) {
    places += Fixed32(block.size());
    block += entry;
  }
  return AddStoredBlock(file, block + places + Fixed32(entries.size()) + kNotCompressed);
}

}  // namespace

std::string Fixed32(uint32_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string TableEntry(size_t shared, const std::string& suffix, const std::string& value) {
  return Varint(shared) + Varint(suffix.size()) + Varint(value.size()) + suffix + value;
}

std::string AddStoredBlock(std::string& file, const std::string& block) {
  std::string handle = Varint(file.size()) + Varint(block.size() - 1);
  file += block + Fixed32(Masked(Checksum(block)));
  return handle;
}

std::string TableFooter(const std::string& index_handle) {
  constexpr size_t kHandlesSize = 40;
  // The first handle is that of the filters, which no reader of checkpoints uses.
  std::string footer = Varint(0) + Varint(0) + index_handle;
  footer.resize(kHandlesSize);
  return footer.append(kTableMagic);
}

// With a block for each record.
std::string TableOf(const std::map<std::string, std::string>& records) {
  std::string file;
  std::vector<std::string> index;
  index.reserve(records.size());
  for (const auto& [key, value] : records)
    index.push_back(TableEntry(0, key, AddEntries(file, {TableEntry(0, key, value)})));
  const std::string footer = TableFooter(AddEntries(file, index));
  return file + footer;
}

}  // namespace tf2onnx
