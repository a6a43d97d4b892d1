#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

    // For one that is stored.
    bool IsIntact() const;
  };

  explicit ZipReader(std::string_view bytes);
  ~ZipReader();

  // Without folders. Empty where there is no archive.
  const std::vector<Member>& members() const { return members_; }
  // Fails if the member is damaged, or past kMostUnpackedBytes.
  std::string Unpack(const Member& member) const;

 private:
  struct Archive;
  std::unique_ptr<Archive> archive_;
  std::vector<Member> members_;
};

}  // namespace tf2onnx
