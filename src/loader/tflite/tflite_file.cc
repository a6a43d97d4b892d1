#include "loader/tflite/tflite_file.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "base/text.h"
#include "base/text_encoding.h"
#include "loader/format.h"
#include "loader/model_file.h"
#include "loader/zip_reader.h"

namespace tf2onnx {
namespace {

using Members = std::vector<ZipReader::Member>;

[[noreturn]] void FailCutShort(const MappedFile& file) {
  FailInvalid(file.path(), " is damaged or cut short; copy or download it again");
}

// A bundle may hold bundles. Their models are called "inner.task/model.tflite".
Members ModelsIn(std::string_view archive, bool is_inner = false) {
  constexpr size_t kMostMembers = 1000;
  Members models;
  const ZipReader zip(archive);
  for (const ZipReader::Member& member : zip.members() | std::views::take(kMostMembers)) {
    if (!member.stored) continue;
    if (LooksLikeTflite(*member.stored)) {
      models.push_back(member);
    } else if (!is_inner && member.name.ends_with(".task")) {
      for (const ZipReader::Member& inner : ModelsIn(*member.stored, true))
        models.emplace_back(inner).name = member.name + "/" + inner.name;
    }
  }
  return models;
}

}  // namespace

std::string TextOf(const flatbuffers::String* stored) {
  const std::string_view text = flatbuffers::GetStringView(stored);
  for (std::string_view rest = text; !rest.empty();) {
    if (!TakeCharacter(rest)) return Escaped(text);
  }
  return std::string(text);
}

bool IsTfliteBundle(std::string_view bytes) {
  // Zeros align the first member.
  constexpr size_t kMostPadding = 64;
  const size_t start = bytes.substr(0, kMostPadding).find_first_not_of('\0');
  if (start == std::string_view::npos || !bytes.substr(start).starts_with("PK\3\4")) return false;
  // The list of members comes last, so a file that is cut short has none.
  constexpr size_t kMostHeaderBytes = 1024;
  return ZipReader(bytes).members().empty()
             ? absl::StrContains(bytes.substr(0, kMostHeaderBytes), "TFL3")
             : !ModelsIn(bytes).empty();
}

TfliteFile::TfliteFile(std::shared_ptr<const MappedFile> file, const std::string& member)
    : file_(std::move(file)), bytes_(file_->bytes()) {
  if (IsTfliteBundle(bytes_)) {
    ChooseMember(member);
  } else if (!LooksLikeTflite(bytes_)) {
    RefuseStandIn(*file_);
    FailInvalid(file_->path(), " is not a TFLite model, or its start is damaged; for a model of ",
                "another format, leave --tflite out and give only its path");
  } else if (!member.empty()) {
    FailUsage(file_->path(), " is one model, not a bundle; leave --bundle-model out");
  }
  Verify();
}

void TfliteFile::ChooseMember(const std::string& wanted) {
  const Members models = ModelsIn(bytes_);
  if (models.empty()) FailCutShort(*file_);
  for (const ZipReader::Member& model : models) bundled_models_.push_back(model.name);
  const auto chosen =
      wanted.empty() ? models.begin() : std::ranges::find(models, wanted, &ZipReader::Member::name);
  if (chosen == models.end())
    FailUsage("--bundle-model: ", file_->path(), " has no ", wanted, ", only ",
              ListOf(bundled_models_, 50));
  if (!chosen->IsIntact(*file_))
    FailInvalid(file_->path(), " is damaged: ", chosen->name,
                " fails its checksum; copy or download it again");
  member_ = chosen->name;
  bytes_ = chosen->stored.value_or("");
}

void TfliteFile::Verify() {
  // Past this size, the weights follow the FlatBuffer.
  tables_ = bytes_.substr(0, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  if (reinterpret_cast<uintptr_t>(tables_.data()) % alignof(flatbuffers::uoffset_t) != 0)
    tables_ = aligned_copy_ = tables_;
  // A table takes several bytes, so only a file that uses its tables many times passes this limit.
  flatbuffers::Verifier verifier(
      reinterpret_cast<const uint8_t*>(tables_.data()), tables_.size(),
      {.max_tables = static_cast<flatbuffers::uoffset_t>(tables_.size())});
  if (!tflite::VerifyModelBuffer(verifier)) FailCutShort(*file_);
  model_ = tflite::GetModel(tables_.data());
  constexpr uint32_t kVersion = 3;
  if (model_->version() != kVersion) {
    FailUnsupported(file_->path(), " has version ", model_->version(),
                    " of TFLite's format, and only ", kVersion,
                    " is known; convert the model that it was made from");
  }
}

std::string_view TfliteFile::Data(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset,
                                  uint64_t size) const {
  if (offset <= 1) {
    if (inside == nullptr) return {};
    offset = reinterpret_cast<const char*>(inside->data()) - tables_.data();
    size = inside->size();
  }
  if (offset > bytes_.size() || size > bytes_.size() - offset) FailInvalid("it is cut short");
  return bytes_.substr(offset, size);
}

std::string_view TfliteFile::Buffer(int64_t index) const {
  if (index == 0) return {};
  const tflite::Buffer& buffer = TableAt(model_->buffers(), index, "buffer");
  return Data(buffer.data(), buffer.offset(), buffer.size());
}

std::string_view TfliteFile::CustomOptions(const tflite::Operator& op) const {
  return Data(op.custom_options(), op.large_custom_options_offset(),
              op.large_custom_options_size());
}

}  // namespace tf2onnx
