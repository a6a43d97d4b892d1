#include "loader/tensorflow/proto_file.h"

#include <algorithm>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/error.h"
#include "base/text_encoding.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/text_format.h"
#include "loader/format.h"
#include "loader/model_file.h"
#include "tf_tensor.pb.h"

namespace tf2onnx {
namespace {

class FirstError : public google::protobuf::io::ErrorCollector {
 public:
  void RecordError(int line, int column, std::string_view message) override {
    constexpr size_t kLongestMessage = 200;  // It may quote a token of any length.
    if (!text.empty()) return;
    text = absl::StrCat("line ", line + 1, ", column ", column + 1, ": ",
                        absl::StripSuffix(message.substr(0, kLongestMessage), "."));
  }
  std::string text;
};

// The end of the comment, quoted string, word or single other character that starts at `begin`.
size_t EndOfToken(std::string_view text, size_t begin) {
  const auto is_in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  const char first = text[begin];
  if (first == '#') return std::min(text.find('\n', begin), text.size());
  size_t end = begin + 1;
  if (first == '"' || first == '\'') {
    while (end < text.size() && text[end] != first) end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  while (is_in_word(first) && end < text.size() && is_in_word(text[end])) ++end;
  return end;
}

// Replaces unknown DT_ names by a number, and returns whether there were any. The parser rejects an
// unknown name but takes any number, so a newer type then spoils only its own node.
bool NumberUnknownTypes(std::string& text) {
  bool found_one = false;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    end = EndOfToken(text, begin);
    const std::string_view token = std::string_view(text).substr(begin, end - begin);
    if (tf::DataType known{}; !token.starts_with("DT_") || tf::DataType_Parse(token, &known))
      continue;
    std::string number = "99";
    number.resize(token.size(), ' ');
    text.replace(begin, number.size(), number);
    found_one = true;
  }
  return found_one;
}

void ParseText(const MappedFile& file, std::string_view what, google::protobuf::Message& message) {
  constexpr int kMostNesting = 100;
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.AllowUnknownExtension(true);
  parser.SetRecursionLimit(kMostNesting);
  parser.RecordErrorsTo(&error);
  std::string text;
  try {
    text = DecodeText(file.bytes());
  } catch (const Error& undecodable) {
    FailInvalid(file.path(), ": ", undecodable.what());
  }
  // Only a line feed ends a comment.
  if (!absl::StrContains(text, '\n')) std::ranges::replace(text, '\r', '\n');
  if (parser.ParseFromString(text, &message)) return;
  if (NumberUnknownTypes(text)) {
    error.text.clear();
    if (parser.ParseFromString(text, &message)) return;
  }
  FailInvalid(file.path(), " is text, but not a valid ", what, ": ", error.text,
              "; mend it there, or copy or download it again");
}

}  // namespace

void ParseProtoFile(const std::shared_ptr<const MappedFile>& file, std::string_view what,
                    google::protobuf::Message& message) {
  RefuseStandIn(*file);
  if (file->bytes().size() > std::numeric_limits<int>::max()) {
    FailInvalid(file->path(), " is larger than 2 GiB, which no ", what, " can be");
  }
  if (IsText(file->bytes())) {
    ParseText(*file, what, message);
  } else if (!message.ParseFromString(absl::MakeCordFromExternal(file->bytes(), [file] {}))) {
    FailInvalid(file->path(), " is not a ", what,
                ", or it is damaged or cut short; copy or download it again");
  }
  file->Release(file->bytes());
}

}  // namespace tf2onnx
