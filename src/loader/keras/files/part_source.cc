#include "loader/keras/files/part_source.h"

#include <map>
#include <ranges>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/file_system.h"
#include "base/limits.h"
#include "loader/zip_reader.h"

namespace tf2onnx {
namespace {

class FolderParts : public PartSource {
 public:
  FolderParts(std::string folder, std::string main_file)
      : folder_(std::move(folder)), main_file_(std::move(main_file)) {}

  std::optional<FilePart> Open(const std::string& name) override {
    const std::string path = JoinPath(folder_, name);
    if (absl::StrContains(name, '\0') || !IsPresent(path)) return std::nullopt;
    if (PathExists(path) && !BelongsToModel(path, folder_, main_file_)) {
      FailInvalid(path, " leads out of the model's folder; copy the model with its links ",
                  "followed (cp -rL)");
    }
    NoteFile(path);
    return FilePart::Whole(OpenModelFile(path));
  }

 private:
  std::string folder_;
  std::string main_file_;
};

class ZipParts : public PartSource {
 public:
  explicit ZipParts(std::shared_ptr<const MappedFile> file)
      : file_(std::move(file)),
        zip_(file_->bytes()),
        allowance_(kFreelyUnpackedBytes + kMostZipExpansion * std::ssize(file_->bytes())) {
    // As in Python, the last member of a name counts.
    for (const ZipReader::Member& member : zip_.members())
      members_[absl::StrReplaceAll(member.name, {{"\\", "/"}})] = &member;
  }

  bool FindModel() {
    if (members_.contains(kKerasConfigName) || members_.contains(kKerasWeightsName)) return true;
    std::vector<std::string> folders;
    for (const std::string& name : members_ | std::views::keys) {
      const std::string folder = name.substr(0, name.rfind('/') + 1);
      if (name == folder + kKerasConfigName && (members_.contains(folder + kKerasWeightsName) ||
                                                members_.contains(folder + kKerasShardMapName)))
        folders.push_back(folder);
    }
    if (folders.size() == 1) folder_ = folders[0];
    return folders.size() == 1;
  }

  std::optional<FilePart> Open(const std::string& name) override {
    const auto found = members_.find(folder_ + name);
    if (found == members_.end()) return std::nullopt;
    const ZipReader::Member& member = *found->second;
    if (member.is_encrypted)
      FailUnsupported(file_->path(), " needs a password; unpack it, and give the folder");
    // Parsed JSON takes many times the memory of its text.
    const int64_t cost_of_byte = name.ends_with(".json") ? 8 : 1;
    // Members may overlap, so those that are stored count too.
    if (member.size < 0 || member.size > allowance_ / cost_of_byte) {
      FailUnsupported(file_->path(), " would unpack to many times its size, with ", member.name,
                      "; if you trust it, unpack it and give the folder");
    }
    allowance_ -= member.size * cost_of_byte;
    FilePart part = {absl::StrCat(member.name, " in ", file_->path()), file_};
    try {
      if (member.stored && !member.IsIntact(*file_))
        FailInvalid(member.name, " fails its checksum");
      if (!member.stored) part.file = MappedFile::Own(part.name, zip_.Unpack(member, member.size));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalidInput)
        FailUnsupported(file_->path(), ": ", error.what(), "; unpack it, and give the folder");
      FailInvalid(file_->path(), " is damaged: ", error.what(), "; copy or download it again");
    }
    part.bytes = member.stored.value_or(part.file->bytes());
    return part;
  }

 private:
  std::shared_ptr<const MappedFile> file_;
  ZipReader zip_;
  // The bytes that may still be read.
  int64_t allowance_;
  std::map<std::string, const ZipReader::Member*> members_;
  // Empty, or with a slash at its end.
  std::string folder_;
};

}  // namespace

std::shared_ptr<PartSource> PartSource::OfFolder(std::string folder, std::string main_file) {
  return std::make_shared<FolderParts>(std::move(folder), std::move(main_file));
}

std::shared_ptr<PartSource> PartSource::OfZip(std::shared_ptr<const MappedFile> file) {
  const auto parts = std::make_shared<ZipParts>(std::move(file));
  return parts->FindModel() ? parts : nullptr;
}

}  // namespace tf2onnx
