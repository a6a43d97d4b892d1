#include "tf_ops/op_defs.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "google/protobuf/text_format.h"
#include "tf_ops/tensor_proto.h"

namespace tf2onnx {
namespace {

constexpr int64_t kLongestArgumentList = 1 << 20;

// The rows are parsed only when a model uses their op, which keeps start-up short.
std::optional<std::string_view> FindRow(std::string_view op) {
  static const std::vector<std::string_view> rows = absl::StrSplit(
#include "op_defs.txt.inc"
      , '\n', absl::SkipEmpty());
  const auto name_of = [](std::string_view row) { return row.substr(0, row.find(' ')); };
  const auto row = std::ranges::lower_bound(rows, op, {}, name_of);
  if (row == rows.end() || name_of(*row) != op || op == "#") return std::nullopt;
  return row->substr(op.size());
}

}  // namespace

const tf::OpDef* OpDefs::Find(const std::string& op) {
  if (const auto found = parsed_.find(op); found != parsed_.end()) return &found->second;
  if (const std::optional<std::string_view> row = FindRow(op)) {
    tf::OpDef& op_def = parsed_[op];
    if (!google::protobuf::TextFormat::ParseFromString(*row, &op_def)) {
      FailInternal("the built-in definition of ", op, " does not parse");
    }
    return &op_def;
  }
  const auto found = fallbacks_.find(op);
  return found != fallbacks_.end() ? &found->second : nullptr;
}

void CheckInputs(const Node& node, const tf::OpDef& signature) {
  std::vector<DType> expected;
  for (const auto& argument : signature.input_arg()) {
    const std::vector<DType> types = ArgumentTypes(argument, node.attributes);
    expected.insert(expected.end(), types.begin(), types.end());
  }
  if (expected.size() != node.inputs().size()) {
    FailInvalid("it has ", node.inputs().size(), " inputs, but the op takes ", expected.size());
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    Value* input = node.input(i);
    // An unknown op's output gets the type that its users expect.
    if (input->dtype() == DType::kUnknown) input->type.dtype = expected[i];
    // Freezing by hand often leaves a constant where a variable's handle was.
    if (input->dtype() != expected[i] && expected[i] != DType::kResource) {
      FailInvalid("its input ", input->name, " is ", NameOf(input->dtype()), ", not ",
                  NameOf(expected[i]));
    }
  }
}

std::vector<DType> ArgumentTypes(const tf::OpDef::ArgDef& argument, const Attributes& attributes) {
  if (!argument.type_list_attr().empty()) {
    return attributes.Get<std::vector<DType>>(argument.type_list_attr());
  }
  const int64_t count =
      argument.number_attr().empty() ? 1 : attributes.Get<int64_t>(argument.number_attr());
  if (count < 0 || count > kLongestArgumentList) {
    FailInvalid("the attribute '", argument.number_attr(), "' can't be ", count);
  }
  const DType dtype = argument.type_attr().empty() ? FromProto(argument.type())
                                                   : attributes.Get<DType>(argument.type_attr());
  return std::vector<DType>(count, dtype);
}

}  // namespace tf2onnx
