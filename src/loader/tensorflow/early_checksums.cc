#include "loader/tensorflow/early_checksums.h"

#include <ranges>

#include "base/checksum.h"

namespace tf2onnx {
namespace {

uint32_t ChecksumReleasingPages(const MappedFile& file, std::string_view bytes) {
  uint32_t crc = 0;
  file.ReadInPieces(bytes, [&](std::string_view piece) { crc = Checksum(piece, crc); });
  return crc;
}

}  // namespace

uint32_t EarlyChecksums::Part::Checksum() {
  std::call_once(once, [this] { checksum = ChecksumReleasingPages(*file, bytes); });
  return checksum;
}

void EarlyChecksums::Add(std::shared_ptr<const MappedFile> file, std::string_view bytes) {
  Part& part = parts_[bytes.data()];
  part.file = std::move(file);
  part.bytes = bytes;
}

void EarlyChecksums::Start() {
  // From the end, so that it meets the reader, who starts at the front, only once.
  worker_ = std::async([this] {
    for (Part& part : parts_ | std::views::values | std::views::reverse) {
      if (!stops_) part.Checksum();
    }
  });
}

uint32_t EarlyChecksums::Of(const MappedFile& file, std::string_view bytes) {
  const auto found = parts_.find(bytes.data());
  const bool is_known = found != parts_.end() && found->second.bytes.size() == bytes.size();
  return is_known ? found->second.Checksum() : ChecksumReleasingPages(file, bytes);
}

}  // namespace tf2onnx
