#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/mapped_file.h"

namespace tf2onnx {

// The LevelDB-style table that a checkpoint's .index file, or a V1 checkpoint, is. A block is
// read, and its checksum verified, only when a key in it is asked for.
class SortedTable {
 public:
  static constexpr std::string_view kMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

  explicit SortedTable(std::shared_ptr<const MappedFile> file);

  const std::string& path() const { return file_->path(); }
  // The value stays valid as long as the table.
  std::optional<std::string_view> Find(std::string_view key);

 private:
  struct Block {
    std::unique_ptr<std::string> uncompressed;
    std::vector<std::pair<std::string, std::string_view>> entries;
  };

  // `handle` is an offset and a size.
  Block ReadBlock(std::string_view handle) const;
  [[noreturn]] void FailDamaged(std::string_view why) const;

  std::shared_ptr<const MappedFile> file_;
  // Each key is at or after all keys of the block whose handle is its value.
  Block index_;
  std::map<std::string_view, Block> blocks_by_handle_;
};

}  // namespace tf2onnx
