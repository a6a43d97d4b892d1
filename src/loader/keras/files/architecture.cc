#include "loader/keras/files/architecture.h"

#include "base/error.h"

namespace tf2onnx {

void TakeKerasArchitecture(KerasJson json, KerasFiles& files) {
  if (!MemberOrNull(json, "class_name").is_string() ||
      !MemberOrNull(json, "config").is_structured())
    FailInvalid("its model lacks a \"class_name\" or a \"config\"");
  TakeKerasOrigin(json, files);
  files.model = std::move(json);
}

void TakeKerasOrigin(const KerasJson& json, KerasFiles& files) {
  const KerasJson& version = MemberOrNull(json, "keras_version");
  if (!version.is_null() && !version.is_string()) FailInvalid("its \"keras_version\" is no text");
  if (version.is_string()) files.version = ParseKerasVersion(version.get<std::string>());
  const KerasJson& backend = MemberOrNull(json, "backend");
  if (backend.is_string()) files.backend = backend.get<std::string>();
}

}  // namespace tf2onnx
