#include "verify/plan.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "base/file_system.h"
#include "base/json.h"
#include "verify/feature_plan.h"
#include "verify/frameworks.h"
#include "verify/input_domain.h"

namespace tf2onnx {
namespace {

Json SizeJson(const Declaration::Size& size) {
  return size.value >= 0 ? Json(size.value) : Json(size.name);
}

Json DomainJson(const InputDomain& domain, DType dtype) {
  return {{"limit", OrNull(domain.limit)},
          {"vocabulary", dtype == DType::kString ? Json(domain.words) : Json(domain.keys)},
          {"is_split", domain.is_split},
          {"is_numeral", domain.is_numeral},
          {"without_dropout", OrNull(domain.without_dropout)},
          {"padding", OrNull(domain.padding)},
          {"pads_rows", domain.pads_rows}};
}

Json ValueJson(const PairedValue& value, const Reference* reference) {
  const Declaration& declared = value.declaration;
  Json json = {{"name", value.origin.name},
               {"origin", nullptr},
               {"dtype", NameOf(declared.dtype)},
               {"shape", declared.shape ? ArrayOf(*declared.shape, SizeJson) : Json()},
               {"domain", Json::object()},
               {"precision", NameOf(value.precision)},
               {"node", value.origin.onnx_node},
               {"op", value.origin.onnx_op},
               {"source_node", value.origin.source_node},
               {"source_op", value.source_op},
               {"depth", value.depth}};
  if (value.tensor == nullptr) return json;
  json["origin"] = {{"tensor", value.tensor->name},
                    {"dtype", NameOf(value.tensor->dtype())},
                    {"permutation", value.origin.permutation}};
  if (reference != nullptr) reference->framework->add_origin(*reference, value, json["origin"]);
  if (value.port == nullptr) return json;
  json["origin"]["key"] = value.port->spec.name;
  json["aliases"] = Json::array({value.port->spec.name, value.tensor->name});
  if (value.origin.onnx_op.empty())
    json["domain"] = DomainJson(DomainOf(*value.tensor, reference->lowered), declared.dtype);
  json["feature"] = FeatureJson(*value.tensor);
  return json;
}

Json ConstantJson(const Tensor& tensor) {
  const auto hex = [](std::string_view bytes) { return absl::BytesToHexString(bytes); };
  return {
      {"dtype", NameOf(tensor.dtype())},
      {"shape", tensor.shape()},
      {"elements", tensor.dtype() == DType::kString ? ArrayOf(tensor.strings(), hex)
                                                    : Json::array({hex(tensor.Read().view())})}};
}

Json SourceJson(const Reference& reference) {
  Json constants = Json::object();
  for (const auto& [name, tensor] : reference.constants) constants[name] = ConstantJson(tensor);
  Json json = reference.framework->describe(reference, constants);
  json["framework"] = reference.framework->name;
  return json;
}

bool DrawsRandomValues(const Node* node) {
  return std::ranges::any_of(std::array{"Random", "RANDOM", "MULTINOMIAL", "TruncatedNormal",
                                        "Multinomial", "Sample", "Shuffle"},
                             [&](const char* part) { return absl::StrContains(node->op, part); });
}

// A seeded op starts anew in each session.
bool HasFixedDraws(const Node* node) {
  const auto* seed = node->attributes.GetIf<int64_t>("seed");
  const auto* second_seed = node->attributes.GetIf<int64_t>("seed2");
  return DrawsRandomValues(node) &&
         (node->op.starts_with("Stateless") || (seed != nullptr && *seed != 0) ||
          (second_seed != nullptr && *second_seed != 0));
}

std::optional<double> NumberOrNothing(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<double>());
}

std::vector<Comparison> Comparisons(const Json& found, const std::vector<PairedValue>& values) {
  absl::flat_hash_map<std::string_view, const Json*> by_name;
  for (auto item = found.begin(); item != found.end(); ++item) by_name[item.key()] = &*item;
  std::vector<Comparison> comparisons;
  for (const PairedValue& value : values) {
    if (!by_name.contains(value.origin.name)) continue;
    const Json& json = *by_name.at(value.origin.name);
    comparisons.push_back({value.origin, json.at("verdict"),
                           NumberOrNothing(json.at("absolute_error")),
                           NumberOrNothing(json.at("relative_error")),
                           NumberOrNothing(json.at("cosine")), json.at("note")});
  }
  return comparisons;
}

ErrorKind KindOf(ExitCode code) {
  if (code == ExitCode::kWrongUsage) return ErrorKind::kUsage;
  if (code == ExitCode::kCannotWrite) return ErrorKind::kCannotWrite;
  return code == ExitCode::kInvalidInput ? ErrorKind::kInvalidInput : ErrorKind::kUnsupported;
}

}  // namespace

Json PlanOf(const Outline& onnx, const Reference* reference, const Pairing& pairing,
            const ComparisonOptions& options) {
  const auto describe = [&](const PairedValue& value) { return ValueJson(value, reference); };
  const auto describe_input = [&](const PairedValue& value) {
    Json json = describe(value);
    json["has_default"] = onnx.optional_inputs.contains(value.origin.name);
    return json;
  };
  std::vector<PairedValue> layers = pairing.results;
  const bool has_layers = options.layers || pairing.isolates_layers;
  std::erase_if(layers, [&](const auto& value) { return !has_layers || !value.tensor; });
  const auto may_have = [&](const auto& is_such) {
    return reference == nullptr || std::ranges::any_of(reference->interface.NeededNodes(), is_such);
  };
  return {{"title", BaseName(onnx.path)},
          {"source", reference != nullptr ? SourceJson(*reference) : Json()},
          {"inputs", ArrayOf(pairing.inputs, describe_input)},
          {"outputs", ArrayOf(pairing.outputs, describe)},
          {"layers", ArrayOf(layers, describe)},
          {"asks_for_layers", options.layers},
          {"isolates_layers", pairing.isolates_layers},
          {"names_are_exact", onnx.is_ours},
          {"needs_extensions", onnx.needs_extensions},
          {"may_be_random", may_have(DrawsRandomValues)},
          {"has_fixed_draws", may_have(HasFixedDraws)},
          {"rtol", OrNull(options.rtol)},
          {"atol", OrNull(options.atol)}};
}

Json ParseAnswer(std::string_view text, const Log& log) {
  Json json = Json::parse(text);
  if (json.contains("error")) {
    throw Error(KindOf(static_cast<ExitCode>(json.at("exit_code").get<int>())),
                json.at("error").get<std::string>());
  }
  for (const Json& warning : json.at("warnings")) log.Warn(warning.get<std::string>());
  return json;
}

Verification ParseFindings(const Json& json, const Pairing& pairing) {
  Verification verification = {json.at("passed"),
                               json.at("reference"),
                               json.at("candidate"),
                               json.at("samples"),
                               Comparisons(json.at("outputs"), pairing.outputs),
                               Comparisons(json.at("layers"), pairing.results)};
  const std::string first = json.at("first_divergence");
  for (const Comparison& layer : verification.layers) {
    if (layer.value.name == first) verification.first_divergence = {layer, {}};
  }
  return verification;
}

}  // namespace tf2onnx
