#include "loader/zip_reader.h"

#include <libdeflate.h>
#include <miniz.h>

#include "base/error.h"
#include "ir/element.h"

namespace tf2onnx {
namespace {

// miniz copies a member out, and does not tell where it lies: behind its header, name and padding.
std::optional<std::string_view> BehindHeader(std::string_view bytes, uint64_t header,
                                             uint64_t size) {
  constexpr size_t kHeaderSize = 30;
  constexpr size_t kLengthsOffset = 26;
  if (header > bytes.size() || bytes.size() - header < kHeaderSize) return std::nullopt;
  const char* lengths = bytes.data() + header + kLengthsOffset;
  const size_t begin =
      header + kHeaderSize + Load<uint16_t>(lengths, 0) + Load<uint16_t>(lengths, 1);
  if (begin > bytes.size() || bytes.size() - begin < size) return std::nullopt;
  return bytes.substr(begin, size);
}

}  // namespace

struct ZipReader::Archive {
  // miniz finds an archive that was joined to another file only if it reads through a function.
  static size_t Read(void* self, mz_uint64 offset, void* out, size_t size) {
    Archive& archive = *static_cast<Archive*>(self);
    offset += mz_zip_get_archive_file_start_offset(&archive.zip);
    if (offset > archive.bytes.size()) return 0;
    return archive.bytes.copy(static_cast<char*>(out), size, offset);
  }

  std::string_view bytes;
  mz_zip_archive zip{};
};

bool ZipReader::Member::IsIntact(const MappedFile& file) const {
  if (!stored) return false;
  // miniz's own CRC would take longer than the rest of a large model's conversion.
  uint32_t crc = 0;
  file.ReadInPieces(*stored, [&](std::string_view piece) {
    crc = libdeflate_crc32(crc, piece.data(), piece.size());
  });
  return crc == checksum;
}

ZipReader::ZipReader(std::string_view bytes) : archive_(std::make_unique<Archive>(bytes)) {
  mz_zip_archive* zip = &archive_->zip;
  zip->m_pRead = Archive::Read;
  zip->m_pIO_opaque = archive_.get();
  if (mz_zip_reader_init(zip, bytes.size(), 0) == 0) return;
  for (mz_uint i = 0; i < mz_zip_reader_get_num_files(zip); ++i) {
    mz_zip_archive_file_stat stat{};
    if (mz_zip_reader_file_stat(zip, i, &stat) == 0 || stat.m_is_directory != 0) continue;
    Member& member = members_.emplace_back(stat.m_filename, stat.m_uncomp_size, std::nullopt, i,
                                           stat.m_crc32, stat.m_is_encrypted != 0);
    if (stat.m_method != 0 || stat.m_is_encrypted != 0) continue;
    member.stored =
        BehindHeader(bytes, mz_zip_get_archive_file_start_offset(zip) + stat.m_local_header_ofs,
                     stat.m_uncomp_size);
  }
}

ZipReader::~ZipReader() { mz_zip_reader_end(&archive_->zip); }

std::string ZipReader::Unpack(const Member& member, int64_t most_bytes) const {
  if (member.size < 0 || member.size > most_bytes)
    FailUnsupported(member.name, " unpacks to more than ", most_bytes >> 20, " MiB");
  std::string bytes(member.size, '\0');
  mz_zip_archive* zip = &archive_->zip;
  if (mz_zip_reader_extract_to_mem(zip, member.index, bytes.data(), bytes.size(), 0) != 0)
    return bytes;
  if (zip->m_last_error == MZ_ZIP_UNSUPPORTED_METHOD)
    FailUnsupported(member.name, " is compressed with another method than deflate");
  FailInvalid("can't unpack ", member.name, ": ", mz_zip_get_error_string(zip->m_last_error));
}

}  // namespace tf2onnx
