#include "pipeline/replacing.h"

#include "base/error.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "base/mapped_file.h"
#include "loader/format.h"

namespace tf2onnx {
namespace {

// What a failed download leaves under a model's name: the name tells the kind, the bytes tell none.
bool IsDamagedModel(const MappedFile& file, Content content) try {
  // DetectFormat fails on other models, and says GraphDef of what it does not know.
  return HasEndingOf(content, file.path()) && DetectFormat(file) == FileFormat::kGraphDef &&
         LikenessTo(Content::kGraphDef, file.bytes()) == Likeness::kOtherKind;
} catch (const Error&) {
  return false;
}

Likeness LikenessOfFile(const std::string& path, Content content) try {
  if (KindOfFile(path) != FileKind::kFile || NamesOpenFile(path)) return Likeness::kOurs;
  const InputWatch not_an_input;
  const auto file = MappedFile::Open(path);
  if (file->bytes().empty()) return Likeness::kOurs;
  const Likeness likeness = LikenessTo(content, file->bytes());
  const bool is_damaged = likeness == Likeness::kOtherKind && IsDamagedModel(*file, content);
  return is_damaged ? Likeness::kSameKind : likeness;
} catch (const Error&) {
  return Likeness::kOtherKind;
}

}  // namespace

void RequireSameKind(const std::string& path, Content content, std::string_view flag) {
  if (LikenessOfFile(path, content) != Likeness::kOtherKind) return;
  FailUsage(path, " is not ", NameOf(content), ", and ", flag, " would replace it; give ", flag,
            " another path, or remove that file");
}

void RemoveIfOurs(const std::string& path, Content content) {
  if (KindOfFile(path) == FileKind::kFile && SizeOfFile(path) > 0 &&
      LikenessOfFile(path, content) == Likeness::kOurs)
    RemoveFile(path);
}

void RequireOurs(const std::string& path, Content content, std::string_view flag) {
  if (LikenessOfFile(path, content) == Likeness::kOurs) return;
  FailUsage(path, " was not written by tf2onnx-cpp, or has been changed since, so it is not ",
            "replaced; choose a path with ", flag, ", or remove that file");
}

}  // namespace tf2onnx
