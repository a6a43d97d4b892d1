#include "loader/tfjs/model_json.h"

#include "absl/strings/match.h"
#include "base/file_system.h"
#include "base/json.h"
#include "base/text_encoding.h"
#include "keras_ops/python_json.h"
#include "loader/format.h"
#include "loader/model_file.h"
#include "loader/tensorflow/saved_model.h"
#include "loader/tfjs/weight_shards.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kUsualName = "model.json";

ModelJson ParseModelJson(const std::string& path) {
  const auto file = Gunzipped(OpenNamedFile(path));
  RefuseFailedDownload(*file);
  if (!StartsAsJsonObject(file->bytes())) {
    FailInvalid(path, " is no JSON object; give the model's model.json, or for a model of another ",
                "format, leave --tfjs out and give only its path");
  }
  // Python writes a layers model, perhaps with a bare NaN. A graph model has no "class_name".
  ModelJson json = BlamingFile(*file, [&] {
    const std::string text = DecodeText(file->bytes());
    return absl::StrContains(text, "\"class_name\"") ? ParsePythonJson(text)
                                                     : ModelJson::parse(text);
  });
  if (json.contains("modelTopology")) return json;
  if (json.contains("class_name"))
    FailInvalid(path, " is a Keras architecture, not a TensorFlow.js model; name it with --keras");
  FailInvalid(
      path,
      " is JSON, such as a server's reply, but no TensorFlow.js model; give the model.json that ",
      "has a \"modelTopology\", or a model of another format");
}

}  // namespace

bool RecognizesModelJson(const std::string& path) {
  constexpr size_t kHeadSize = 4096;
  if (IsFolder(path))
    return PathExists(JoinPath(path, kUsualName)) && !FindSavedModelFile(path) &&
           !PathExists(JoinPath(path, "checkpoint"));
  const std::string head = FirstBytes(path, kHeadSize);
  if (head.starts_with("\x1f\x8b")) return path.ends_with(".json");
  return StartsAsJsonObject(head);
}

std::string ModelJsonPath(const std::string& path) {
  return IsFolder(path) ? JoinPath(path, kUsualName) : path;
}

std::string NameOfTfjsModel(const std::string& json_path) {
  return BaseName(json_path) == kUsualName ? BaseName(JoinPath(ParentPath(json_path), "."))
                                           : WithoutExtension(BaseName(json_path));
}

bool IsLayersModel(const ModelJson& json) {
  const ModelJson& topology = MemberOrNull(json, "modelTopology");
  return topology.contains("model_config") || topology.contains("class_name");
}

void ReadModelJson(const std::string& json_path, const std::function<void(ModelJson&)>& read) {
  const auto fail = [&](ErrorKind kind, std::string_view why, bool has_way_out) {
    Fail(kind, "can't read ", json_path, ": ", why,
         has_way_out ? "" : "; copy or download the whole model again");
  };
  try {
    ModelJson json = ParseModelJson(json_path);
    try {
      read(json);
    } catch (const Error& error) {
      // A way out follows a semicolon.
      fail(error.kind(), error.what(), absl::StrContains(error.what(), "; "));
    }
  } catch (const ModelJson::exception& error) {
    fail(ErrorKind::kInvalidInput, ReasonOf(error), false);
  }
}

}  // namespace tf2onnx
