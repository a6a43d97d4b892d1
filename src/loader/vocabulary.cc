#include "loader/vocabulary.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/checked_math.h"
#include "base/file_system.h"
#include "base/mapped_file.h"

namespace tf2onnx {
namespace {

constexpr int64_t kWholeLine = -2;
constexpr int64_t kLineNumber = -1;

// Like TensorFlow, this drops every carriage return, and keeps a byte order mark as part of a word.
std::vector<std::string> Lines(const std::string& path, int64_t wanted) {
  std::string text(MappedFile::Open(path)->bytes());
  std::erase(text, '\r');
  std::vector<std::string> lines = absl::StrSplit(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  if (wanted > std::ssize(lines))
    FailInvalid(path, " has ", lines.size(), " lines, but the table needs ", wanted);
  if (wanted > 0) lines.resize(wanted);
  return lines;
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

  // Returns the field as text.
  std::string Add(const std::string& line, int64_t number) {
    std::string field = index_ == kLineNumber ? absl::StrCat(CheckedAdd(number, offset_)) : line;
    if (index_ >= 0) {
      const std::vector<std::string_view> fields = absl::StrSplit(line, delimiter_);
      if (index_ >= std::ssize(fields)) FailInvalid("it has no column ", index_);
      field = fields[index_];
    }
    if (dtype_ == DType::kString) {
      strings_.push_back(field);
    } else if (IsFloat(dtype_) ? !absl::SimpleAtod(field, &floats_.emplace_back())
                               : !absl::SimpleAtoi(field, &ints_.emplace_back())) {
      FailInvalid("'", field, "' is not of type ", NameOf(dtype_));
    }
    return field;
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

std::string AssetPath(const std::string& root, const std::string& folder, const std::string& name) {
  std::string path = JoinPath(folder, name);
  if (!IsInside(root, path)) {
    FailInvalid("the asset '", name,
                "' lies outside the model's folder; put a real copy of it in there");
  }
  if (!PathExists(path)) FailInvalid("the vocabulary ", path, " is missing; copy it there");
  return path;
}

std::pair<Tensor, Tensor> ReadVocabulary(const std::string& path, const Attributes& attributes,
                                         DType key_type, DType value_type) {
  Column keys(attributes, "key_index", key_type);
  Column values(attributes, "value_index", value_type);
  absl::flat_hash_map<std::string, std::string> seen;
  int64_t number = 0;
  for (const std::string& line : Lines(path, attributes.Get<int64_t>("vocab_size"))) {
    try {
      if (line.empty()) FailInvalid("it is empty");
      const std::string key = keys.Add(line, number);
      const std::string value = values.Add(line, number);
      if (seen.emplace(key, value).first->second != value)
        FailInvalid("'", key, "' already has another value");
    } catch (const Error& error) {
      FailInvalid(path, ", line ", number + 1, ": ", error.what(), "; TensorFlow rejects that too");
    }
    ++number;
  }
  return {keys.ToTensor(), values.ToTensor()};
}

}  // namespace tf2onnx
