#include "loader/tensorflow/vocabulary.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/checked_math.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "base/text_encoding.h"
#include "loader/model_file.h"

namespace tf2onnx {
namespace {

constexpr int64_t kWholeLine = -2;
constexpr int64_t kLineNumber = -1;

// Like TensorFlow, this drops every carriage return, and keeps a byte order mark as part of a word.
std::string TextOf(const std::string& path) {
  const auto file = OpenModelFile(path);
  RefuseStandIn(*file);
  if (IsWideText(file->bytes())) {
    FailInvalid(path, " is UTF-16 or UTF-32, in which TensorFlow finds none of its words; save it ",
                "as UTF-8 without a byte order mark");
  }
  std::string text(file->bytes());
  std::erase(text, '\r');
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

class Column {
 public:
  Column(const Attributes& attributes, const char* index_name, DType dtype)
      : index_(attributes.Get<int64_t>(index_name)),
        offset_(attributes.Get<int64_t>("offset")),
        delimiter_(attributes.Get<std::string>("delimiter")),
        dtype_(dtype) {
    if (index_ < kWholeLine || delimiter_.size() != 1)
      FailInvalid("its column or delimiter is invalid");
  }

  // Returns the field as text, spelled the same for equal numbers.
  std::string Add(std::string_view line, int64_t number) {
    std::string field =
        index_ == kLineNumber ? absl::StrCat(CheckedAdd(number, offset_)) : std::string(line);
    if (index_ >= 0) {
      const std::vector<std::string_view> fields = absl::StrSplit(line, delimiter_);
      if (index_ >= std::ssize(fields)) FailInvalid("it has no column ", index_);
      field = fields[index_];
    }
    if (dtype_ == DType::kString) return strings_.emplace_back(field);
    if (float real = 0; dtype_ == DType::kFloat32 && absl::SimpleAtof(field, &real)) {
      return absl::StrFormat("%.17g", floats_.emplace_back(real));
    }
    if (double real = 0; dtype_ == DType::kFloat64 && absl::SimpleAtod(field, &real)) {
      return absl::StrFormat("%.17g", floats_.emplace_back(real));
    }
    // TensorFlow adds the offset to a field of int32, with wrapping, but not to one of int64.
    if (int32_t whole = 0; dtype_ == DType::kInt32 && absl::SimpleAtoi(field, &whole)) {
      const uint64_t offset = index_ == kLineNumber ? 0 : offset_;
      return absl::StrCat(ints_.emplace_back(static_cast<int32_t>(whole + offset)));
    }
    if (int64_t whole = 0; dtype_ == DType::kInt64 && absl::SimpleAtoi(field, &whole)) {
      return absl::StrCat(ints_.emplace_back(whole));
    }
    FailInvalid("'", field, "' is not of type ", NameOf(dtype_));
  }

  Tensor ToTensor() const {
    if (dtype_ == DType::kString) return Tensor::FromStrings({std::ssize(strings_)}, strings_);
    return IsFloat(dtype_) ? Tensor::FromDoubles(dtype_, {std::ssize(floats_)}, floats_)
                           : Tensor::FromInts(dtype_, {std::ssize(ints_)}, ints_);
  }

 private:
  int64_t index_;
  int64_t offset_;
  std::string delimiter_;
  DType dtype_;
  std::vector<std::string> strings_;
  std::vector<double> floats_;
  Ints ints_;
};

}  // namespace

std::string AssetPath(const TensorFlowModel& model, const std::string& name) {
  if (absl::StrContains(name, '\0')) {
    FailInvalid("the name of its vocabulary is damaged; copy or download ", model.path, " again");
  }
  std::string path = JoinPath(model.asset_folder, name);
  if (!BelongsToModel(path, model.folder, model.files.at(0))) {
    FailInvalid("the asset '", name,
                "' lies outside the model's folder; put a real copy of it in there");
  }
  if (!IsPresent(path)) FailInvalid("the vocabulary ", path, " is missing; copy it there");
  return path;
}

std::pair<Tensor, Tensor> ReadVocabulary(const std::string& path, const Attributes& attributes,
                                         DType key_type, DType value_type) {
  Column keys(attributes, "key_index", key_type);
  Column values(attributes, "value_index", value_type);
  absl::flat_hash_map<std::string, std::string> seen;
  int64_t number = 0;
  const int64_t wanted = attributes.Get<int64_t>("vocab_size");
  const std::string text = TextOf(path);
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    try {
      if (line.empty()) FailInvalid("it is empty");
      const std::string key = keys.Add(line, number);
      const std::string value = values.Add(line, number);
      if (seen.emplace(key, value).first->second != value)
        FailInvalid("'", key, "' already has another value");
    } catch (const Error& error) {
      FailInvalid(path, ", line ", number + 1, ": ", error.what(), "; TensorFlow rejects that too");
    }
    if (++number == wanted) break;
  }
  if (number < wanted) {
    FailInvalid(path, " has ", number, " lines, but the table needs ", wanted,
                "; copy or download it again");
  }
  return {keys.ToTensor(), values.ToTensor()};
}

}  // namespace tf2onnx
