#include "loader/tensorflow/sorted_table.h"

#include <snappy.h>

#include <algorithm>

#include "base/checksum.h"
#include "loader/format.h"
#include "loader/model_file.h"
#include "loader/tensorflow/byte_reader.h"

namespace tf2onnx {
namespace {

constexpr size_t kFooterSize = 48;
constexpr char kRawBlock = 0;
constexpr char kSnappyBlock = 1;

using Entries = std::vector<std::pair<std::string, std::string_view>>;

// Each key shares a prefix with the one before. The restart offsets at the end only serve seeking.
Entries ParseEntries(std::string_view block) {
  // Keeps a block of a few bytes from spelling out gigabytes of keys. TensorFlow writes every
  // 16th key in full.
  constexpr size_t kMostKeyBytesPerByte = 32;
  if (block.size() < sizeof(uint32_t)) FailInvalid("a block is too short");
  const uint64_t restarts = ByteReader(block.substr(block.size() - sizeof(uint32_t))).Fixed32();
  ByteReader reader(ByteReader(block).Take(block.size() - (restarts + 1) * sizeof(uint32_t)));
  Entries entries;
  std::string key;
  size_t key_bytes = 0;
  while (!reader.rest().empty()) {
    const uint64_t shared = reader.Varint();
    const uint64_t own = reader.Varint();
    const uint64_t value_size = reader.Varint();
    key_bytes += shared;
    if (shared > key.size() || key_bytes / kMostKeyBytesPerByte > block.size()) {
      FailInvalid("a key is malformed");
    }
    key.resize(shared);
    key += reader.Take(own);
    entries.emplace_back(key, reader.Take(value_size));
  }
  return entries;
}

auto AtOrAfter(const Entries& entries, std::string_view key) {
  return std::ranges::lower_bound(entries, key, std::less<>(), &Entries::value_type::first);
}

}  // namespace

SortedTable::SortedTable(std::shared_ptr<const MappedFile> file) : file_(std::move(file)) {
  index_ = BlamingFile(*file_, [&] {
    const std::string_view bytes = file_->bytes();
    if (bytes.size() < kFooterSize || !bytes.ends_with(kTableMagic)) {
      FailInvalid("it is cut short, or is no checkpoint");
    }
    ByteReader footer(bytes.substr(bytes.size() - kFooterSize));
    footer.Varint();  // The handle of the meta-index, which nothing uses.
    footer.Varint();
    return &BlockAt(footer.rest());
  });
}

const SortedTable::Block& SortedTable::BlockAt(std::string_view handle) {
  ByteReader where(handle);
  const std::pair place{where.Varint(), where.Varint()};
  if (const auto known = blocks_.find(place); known != blocks_.end()) return known->second;
  ByteReader reader(file_->bytes());
  reader.Take(place.first);
  std::string_view content = reader.Take(place.second);
  if (bytes_in_blocks_ + content.size() > file_->bytes().size()) FailInvalid("its blocks overlap");
  const char compression = reader.Take(1)[0];
  if (reader.Fixed32() != Masked(Checksum({content.data(), content.size() + 1}))) {
    FailInvalid("the checksum of a block is wrong");
  }
  Block block;
  if (compression == kSnappyBlock) {
    block.uncompressed = std::make_unique<std::string>();
    if (!snappy::IsValidCompressedBuffer(content.data(), content.size()) ||
        !snappy::Uncompress(content.data(), content.size(), block.uncompressed.get())) {
      FailInvalid("a block does not decompress");
    }
    content = *block.uncompressed;
  } else if (compression != kRawBlock) {
    FailInvalid("a block has an unknown compression");
  }
  block.entries = ParseEntries(content);
  bytes_in_blocks_ += place.second;
  return blocks_[place] = std::move(block);
}

std::optional<std::string_view> SortedTable::Find(std::string_view key) {
  const auto place = AtOrAfter(index_->entries, key);
  if (place == index_->entries.end()) return std::nullopt;
  const Entries& entries = BlamingFile(*file_, [&] { return &BlockAt(place->second); })->entries;
  const auto entry = AtOrAfter(entries, key);
  if (entry == entries.end() || entry->first != key) return std::nullopt;
  return entry->second;
}

}  // namespace tf2onnx
