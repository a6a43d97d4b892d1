#include "loader/tensorflow/function_outline.h"

#include "absl/strings/strip.h"
#include "ir/match.h"
#include "tf_graph.pb.h"

namespace tf2onnx {
namespace {

int64_t CopiedBytes(const tf::AttrValue& value) {
  const bool stays_in_file =
      std::cmp_greater(value.tensor().tensor_content().size(), Tensor::kSmallBytes);
  return stays_in_file ? 0 : static_cast<int64_t>(value.ByteSizeLong());
}

bool NamesCallee(std::string_view attribute) {
  return IsOneOf(attribute, {"f", "cond", "body", "then_branch", "else_branch", "branches"});
}

}  // namespace

bool IsFunctionalControlFlow(std::string_view op) {
  return IsOneOf(absl::StripPrefix(op, "Stateless"), {"If", "Case", "While"}) ||
         IsOneOf(op, {"XlaIf", "XlaWhile", "For", "MapDefun"});
}

FunctionOutline OutlineOf(const FunctionLibrary& library, const std::string& function) {
  const tf::FunctionDef& definition = library.Definition(function);
  // Each result gets an Identity.
  FunctionOutline outline = {definition.node_def_size() + definition.signature().output_arg_size()};
  for (const tf::NodeDef& node : definition.node_def()) {
    const auto add_call = [&](const std::string& callee) {
      if (!library.Has(callee)) return;
      outline.calls.push_back(
          {callee, std::ssize(node.name()), node.input_size(), IsFunctionalControlFlow(node.op())});
    };
    add_call(node.op());
    outline.bytes += std::ssize(node.name()) + node.input_size() * int64_t{sizeof(Use)};
    for (const tf::AttrEntry& entry : node.attr()) {
      outline.bytes += CopiedBytes(entry.value());
      if (entry.key().starts_with('_')) continue;
      outline.has_open_calls |= entry.value().has_placeholder() && NamesCallee(entry.key());
      if (entry.value().has_func()) add_call(entry.value().func().name());
      for (const tf::NameAttrList& branch : entry.value().list().func()) add_call(branch.name());
    }
  }
  return outline;
}

}  // namespace tf2onnx
