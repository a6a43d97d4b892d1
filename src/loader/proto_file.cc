#include "loader/proto_file.h"

#include <limits>

#include "absl/strings/cord.h"
#include "base/error.h"
#include "base/text_encoding.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/text_format.h"
#include "loader/format.h"

namespace tf2onnx {
namespace {

class FirstError : public google::protobuf::io::ErrorCollector {
 public:
  void RecordError(int line, int column, std::string_view message) override {
    if (text.empty())
      text = absl::StrCat("line ", line + 1, ", column ", column + 1, ": ", message);
  }
  std::string text;
};

void ParseText(const MappedFile& file, std::string_view what, google::protobuf::Message& message) {
  constexpr int kMostNesting = 100;
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.AllowUnknownExtension(true);
  parser.SetRecursionLimit(kMostNesting);
  parser.RecordErrorsTo(&error);
  try {
    if (parser.ParseFromString(DecodeText(file.bytes()), &message)) return;
  } catch (const Error& undecodable) {
    error.text = undecodable.what();
  }
  FailInvalid(file.path(), " is text, but not a valid ", what, ": ", error.text);
}

}  // namespace

void ParseProtoFile(const std::shared_ptr<const MappedFile>& file, std::string_view what,
                    google::protobuf::Message& message) {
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
