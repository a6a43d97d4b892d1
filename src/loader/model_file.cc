#include "loader/model_file.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/file_kind.h"
#include "base/file_system.h"

namespace tf2onnx {
namespace {

// A vocabulary may well start with a word in angle brackets.
bool IsWebPage(std::string_view bytes) {
  const std::string_view text =
      absl::StripAsciiWhitespace(absl::StripPrefix(bytes, "\xef\xbb\xbf"));
  return absl::StartsWithIgnoreCase(text, "<!doctype html") || text.starts_with("<?xml version") ||
         (text.starts_with('<') && absl::EndsWithIgnoreCase(text, "</html>") &&
          absl::StrContainsIgnoreCase(text, "<body"));
}

}  // namespace

// None of these can be text, so no vocabulary is mistaken for an archive.
bool IsArchive(std::string_view bytes) {
  using namespace std::string_view_literals;
  constexpr std::array<std::pair<size_t, std::string_view>, 8> kMagics = {{
      {0, "PK\3\4"},
      {0, "\x1f\x8b"},
      {0, "\xfd\x37zXZ"},
      {0, "\x28\xb5\x2f\xfd"},
      {0, "7z\xbc\xaf\x27\x1c"},
      {0, "Rar!\x1a\7"},
      {257, "ustar\0"sv},
      {257, "ustar  \0"sv},
  }};
  // A digit for the level comes between.
  if (bytes.size() > 4 && bytes.starts_with("BZh") && bytes.substr(4).starts_with("1AY&SY")) {
    return true;
  }
  return std::ranges::any_of(kMagics, [&](const auto& magic) {
    return bytes.substr(std::min(magic.first, bytes.size())).starts_with(magic.second);
  });
}

bool IsPresent(const std::string& path) { return KindOfFile(path) != FileKind::kAbsent; }

std::shared_ptr<const MappedFile> OpenModelFile(const std::string& path) {
  const FileKind kind = KindOfFile(path);
  if (kind == FileKind::kBrokenLink) {
    FailInvalid(path, " is a symbolic link to a file that is not there; fetch that file, or copy ",
                "the model with its links followed (cp -rL)");
  }
  if (kind == FileKind::kFolder || kind == FileKind::kPipeOrDevice) {
    FailInvalid(path, kind == FileKind::kFolder ? " is a folder" : " is a pipe or a device",
                ", not a file; put the model's file in its place");
  }
  return MappedFile::Open(path);
}

std::shared_ptr<const MappedFile> OpenNamedFile(const std::string& path) {
  return KindOfFile(path) == FileKind::kBrokenLink ? OpenModelFile(path) : MappedFile::Open(path);
}

bool BelongsToModel(const std::string& path, const std::string& folder,
                    const std::string& main_file) {
  return IsInside(folder, path) || IsInside(ParentPath(RealPath(main_file)), path);
}

void RefuseStandIn(const MappedFile& file) {
  const std::string_view bytes = file.bytes();
  if (bytes.empty()) FailInvalid(file.path(), " is empty; copy or download it again");
  if (bytes.starts_with("version https://git-lfs")) {
    FailInvalid(file.path(), " is a Git LFS pointer, not the file; fetch that with 'git lfs pull'");
  }
  if (IsWebPage(bytes)) FailInvalid(file.path(), " is a web page; download the raw file instead");
  if (IsArchive(bytes))
    FailInvalid(file.path(), " is an archive; unpack it and use what is inside");
}

void FailDamaged(const MappedFile& file, std::string_view why) {
  RefuseStandIn(file);
  FailInvalid(file.path(), " is damaged: ", why, "; copy or download it again");
}

}  // namespace tf2onnx
