#include "loader/sorted_table.h"

#include <snappy.h>

#include <algorithm>

#include "loader/byte_reader.h"

namespace tf2onnx {
namespace {

constexpr size_t kFooterSize = 48;
constexpr char kRawBlock = 0;
constexpr char kSnappyBlock = 1;

using Entries = std::vector<std::pair<std::string, std::string_view>>;

// Each key shares a prefix with the one before. The restart offsets at the end only serve seeking.
Entries ParseEntries(std::string_view block) {
  // Keeps a block of a few bytes from spelling out gigabytes of keys.
  constexpr size_t kMostKeyBytesPerByte = 256;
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
  const std::string_view bytes = file_->bytes();
  if (bytes.size() < kFooterSize || !bytes.ends_with(kMagic)) {
    FailDamaged("it is cut short, or is no checkpoint");
  }
  try {
    ByteReader footer(bytes.substr(bytes.size() - kFooterSize));
    footer.Varint();  // The handle of the meta-index, which nothing uses.
    footer.Varint();
    index_ = ReadBlock(footer.rest());
  } catch (const Error& error) {
    FailDamaged(error.what());
  }
}

void SortedTable::FailDamaged(std::string_view why) const {
  FailInvalid(path(), " is damaged: ", why, "; copy or download it again");
}

SortedTable::Block SortedTable::ReadBlock(std::string_view handle) const {
  ByteReader where(handle);
  ByteReader reader(file_->bytes());
  reader.Take(where.Varint());
  std::string_view content = reader.Take(where.Varint());
  const char compression = reader.Take(1)[0];
  if (reader.Fixed32() != Masked(absl::ComputeCrc32c({content.data(), content.size() + 1}))) {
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
  return block;
}

std::optional<std::string_view> SortedTable::Find(std::string_view key) {
  const auto place = AtOrAfter(index_.entries, key);
  if (place == index_.entries.end()) return std::nullopt;
  const std::string_view handle = place->second;
  try {
    if (!blocks_by_handle_.contains(handle)) blocks_by_handle_.emplace(handle, ReadBlock(handle));
  } catch (const Error& error) {
    FailDamaged(error.what());
  }
  const Entries& entries = blocks_by_handle_.at(handle).entries;
  const auto entry = AtOrAfter(entries, key);
  if (entry == entries.end() || entry->first != key) return std::nullopt;
  return entry->second;
}

}  // namespace tf2onnx
