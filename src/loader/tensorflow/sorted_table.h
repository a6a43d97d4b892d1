#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/mapped_file.h"

namespace tf2onnx {

// Reads a LevelDB-style table: a checkpoint's .index file, or a V1 checkpoint. A block is read, and
// its checksum verified, only when a key in it is asked for.
class SortedTable {
 public:
  explicit SortedTable(std::shared_ptr<const MappedFile> file);
  SortedTable(const SortedTable&) = delete;
  SortedTable& operator=(const SortedTable&) = delete;

  const MappedFile& file() const { return *file_; }
  // The value stays valid as long as the table.
  std::optional<std::string_view> Find(std::string_view key);

 private:
  struct Block {
    std::unique_ptr<std::string> uncompressed;
    std::vector<std::pair<std::string, std::string_view>> entries;
  };

  // `handle` is an offset and a size.
  const Block& BlockAt(std::string_view handle);

  std::shared_ptr<const MappedFile> file_;
  // By offset and size.
  std::map<std::pair<uint64_t, uint64_t>, Block> blocks_;
  uint64_t bytes_in_blocks_ = 0;
  // One entry for each block: a key at or after its last one, and its handle.
  const Block* index_ = nullptr;
};

}  // namespace tf2onnx
