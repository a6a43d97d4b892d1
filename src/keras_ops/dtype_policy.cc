#include "keras_ops/dtype_policy.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/error.h"

namespace tf2onnx {
namespace {

DTypePolicy WithQuantization(DTypePolicy policy, std::string_view mode) {
  const std::vector<std::string_view> parts = absl::StrSplit(mode, '/');
  policy.quantization = parts[0];
  if (parts[0].empty() || (parts.size() > 1 && !absl::SimpleAtoi(parts[1], &policy.mode_parameter)))
    FailUnsupported("its quantization '", mode, "' is unknown");
  return policy;
}

DTypePolicy PolicyNamed(std::string_view name) {
  constexpr std::string_view kFrom = "_from_";
  const size_t at = name.find(kFrom);
  std::string_view source = at == std::string_view::npos ? name : name.substr(at + kFrom.size());
  const bool is_mixed = absl::ConsumePrefix(&source, "mixed_");
  const std::optional<DType> dtype = ParseDType(source);
  if (!dtype) FailUnsupported("its dtype '", name, "' is unknown");
  DTypePolicy policy;
  policy.compute = *dtype;
  policy.variable = is_mixed ? DType::kFloat32 : *dtype;
  return at == std::string_view::npos ? policy : WithQuantization(policy, name.substr(0, at));
}

// A DTypePolicyMap chooses by a layer's path, which depends on where the layer was first built.
DTypePolicy OnlyPolicyOfMap(const KerasJson& config) {
  DTypePolicy policy = ParseDTypePolicy(MemberOrNull(config, "default_policy"));
  for (const KerasJson& entry : config["policy_map"]) {
    if (ParseDTypePolicy(entry) == policy) continue;
    FailUnsupported(
        "its DTypePolicyMap goes by paths that the file does not record; give each layer its own "
        "dtype, or export a SavedModel");
  }
  return policy;
}

}  // namespace

DTypePolicy ParseDTypePolicy(const KerasJson& setting) {
  if (setting.is_null()) return {};
  if (setting.is_string()) return PolicyNamed(setting.get_ref<const std::string&>());
  const KerasJson& config = MemberOrNull(setting, "config");
  if (MemberOrNull(config, "policy_map").is_object()) return OnlyPolicyOfMap(config);
  if (const KerasJson& mode = MemberOrNull(config, "mode"); mode.is_string()) {
    return WithQuantization(ParseDTypePolicy(MemberOrNull(config, "source_name")),
                            mode.get_ref<const std::string&>());
  }
  if (!config.contains("name")) FailUnsupported("its dtype policy is of an unknown kind");
  return ParseDTypePolicy(config["name"]);
}

}  // namespace tf2onnx
