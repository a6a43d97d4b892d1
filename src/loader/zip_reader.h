#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/mapped_file.h"

namespace tf2onnx {

// The zip archive that ends some bytes, which must outlive this object.
class ZipReader {
 public:
  struct Member {
    std::string name;
    int64_t size = 0;
    // Its bytes, unless they are compressed.
    std::optional<std::string_view> stored;
    unsigned index = 0;
    uint32_t checksum = 0;
    bool is_encrypted = false;

    // For one that is stored in `file`, whose pages it releases.
    bool IsIntact(const MappedFile& file) const;
  };

  explicit ZipReader(std::string_view bytes);
  ~ZipReader();

  // Without folders. Empty where there is no archive.
  const std::vector<Member>& members() const { return members_; }
  // Fails if the member is damaged, or larger than `most_bytes`.
  std::string Unpack(const Member& member, int64_t most_bytes = kMostUnpackedBytes) const;

 private:
  struct Archive;
  std::unique_ptr<Archive> archive_;
  std::vector<Member> members_;
};

}  // namespace tf2onnx
