#include "handlers/custom_ops.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "handlers/node_lowering.h"
#include "interface/input_types.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

// Python tf2onnx's, so that runtimes set up for its models find these ops.
constexpr std::string_view kDefaultDomain = "ai.onnx.converters.tensorflow";

std::vector<std::pair<std::string, std::string>> Pairs(const std::vector<std::string>& lists) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& list : lists) {
    for (const std::string_view item : absl::StrSplit(list, ',', absl::SkipEmpty())) {
      pairs.push_back(absl::StrSplit(item, absl::MaxSplits(':', 1)));
    }
  }
  return pairs;
}

// Attributes such as T and Tindices only repeat the types of the inputs, and runtimes reject them.
void AddAttribute(const std::string& name, const Attribute& value, Attributes& attributes) {
  const bool is_type =
      std::holds_alternative<DType>(value) || std::holds_alternative<std::vector<DType>>(value);
  if (name.starts_with('_') || (is_type && name.starts_with('T'))) return;
  if (const auto* flag = std::get_if<bool>(&value)) {
    attributes.Set(name, int64_t{*flag});
  } else if (const auto* shape = std::get_if<Shape>(&value)) {
    Ints sizes;
    for (const Dim& dim : shape->value_or(Dims{}))
      sizes.push_back(dim.is_static() ? dim.value() : -1);
    if (*shape) attributes.Set(name, sizes);
  } else if (std::holds_alternative<FunctionRef>(value) ||
             std::holds_alternative<std::vector<FunctionRef>>(value) ||
             std::holds_alternative<std::vector<Shape>>(value)) {
    FailUnsupported("ONNX has no way to write its attribute '", name, "'");
  } else {
    attributes.Set(name, value);
  }
}

// A file need not declare an op, and then nothing may tell the type of its result.
DType ResultType(NodeContext& node, int64_t index) {
  DType dtype = node.output_dtype(index);
  if (dtype == DType::kUnknown && node.input_count() > 0) {
    dtype = node.attr_or("T", node.source().input(0)->dtype());
    node.Warn(absl::StrCat("the file does not say what ", node.op(), " gives; taking it for ",
                           NameOf(dtype)));
  }
  if (!ExistsInOnnx(StorageType(dtype)))
    FailUnsupported("it gives ", NameOf(dtype), ", which ONNX lacks");
  return dtype;
}

// The same op on the same inputs, with its attributes.
Values AsCustomOp(NodeContext& node, const std::string& domain) {
  const Node& source = node.source();
  for (const Value* input : node.inputs()) {
    if (input == nullptr) continue;
    if (input->type.list || !ExistsInOnnx(input->dtype()))
      FailUnsupported("it can take only plain tensors");
  }
  Attributes attributes;
  for (const auto& [name, value] : source.attributes) AddAttribute(name, value, attributes);
  std::vector<Type> types;
  for (const Value* output : source.outputs()) {
    types.push_back(LoweredType({ResultType(node, output->index()), DeclaredShape(*output)}));
  }
  return node.builder()
      .Raw(CustomOpName(domain, node.op()), node.inputs(), attributes, types)
      ->outputs();
}

}  // namespace

CustomOps CustomOps::Parse(const std::vector<std::string>& ops,
                           const std::vector<std::string>& opsets) {
  CustomOps custom;
  const auto is_standard = [](const std::string& domain) {
    return domain == "ai.onnx" || domain == "ai.onnx.ml";
  };
  for (const auto& [domain, text] : Pairs(opsets)) {
    int version = 0;
    if (domain.empty() || is_standard(domain) || !absl::SimpleAtoi(text, &version) || version < 1) {
      FailUsage(
          "--extra_opset takes a domain that is not ONNX's own and a version, as in "
          "com.microsoft:1, not '",
          domain, ":", text, "'");
    }
    custom.version_by_domain[domain] = version;
  }
  for (const auto& [op, given] : Pairs(ops)) {
    if (op.empty() || is_standard(given)) {
      FailUsage("--custom-ops takes OP or OP:DOMAIN, with a domain that is not ONNX's own, not '",
                op, ":", given, "'");
    }
    const std::string& domain = custom.domain_by_op[op] = given.empty() ? kDefaultDomain : given;
    custom.version_by_domain.emplace(domain, 1);
  }
  return custom;
}

std::optional<Values> CustomOps::Lower(NodeContext& node) const {
  const auto domain = domain_by_op.find(node.op());
  if (domain != domain_by_op.end()) return AsCustomOp(node, domain->second);
  const auto handler = handler_by_op.find(node.op());
  if (handler != handler_by_op.end()) return handler->second(node);
  return std::nullopt;
}

}  // namespace tf2onnx
