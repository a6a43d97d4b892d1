#include "tf_ops/op_defaults.h"

#include "tf_ops/attr_proto.h"
#include "tf_ops/op_defs.h"

namespace tf2onnx {

namespace {

using Arguments = google::protobuf::RepeatedPtrField<tf::OpDef::ArgDef>;

const tf::OpDef* BuiltInSignature(const std::string& op) {
  thread_local OpDefs op_defs;
  return op_defs.Find(op);
}

// A list takes all the operands that the other arguments leave. Returns how many the op expects.
int64_t DescribeOperands(const Arguments& arguments, const Values& operands,
                         Attributes& attributes) {
  int64_t next = 0;
  for (const auto& argument : arguments) {
    const std::string& count = argument.number_attr();
    const std::string& type = argument.type_attr();
    if (!count.empty() && !attributes.Has(count))
      attributes.Set(count, std::ssize(operands) - arguments.size() + 1);
    if (next >= std::ssize(operands) && count.empty() && argument.type_list_attr().empty())
      FailInvalid("it lacks its ", argument.name());
    if (!type.empty() && !attributes.Has(type) && next < std::ssize(operands))
      attributes.Set(type, operands[next]->dtype());
    next += std::ssize(ArgumentTypes(argument, attributes));
  }
  return next;
}

}  // namespace

void AddDefaultAttributes(Node& node) {
  const Attributes no_caller;
  ExpansionBudget budget;
  if (const tf::OpDef* signature = BuiltInSignature(node.op))
    AttrReader(nullptr, no_caller, budget).AddDefaults(*signature, node.attributes);
}

void CompleteAndCheck(Node& node) {
  const tf::OpDef* signature = BuiltInSignature(node.op);
  if (signature == nullptr) return;
  DescribeOperands(signature->input_arg(), node.inputs(), node.attributes);
  const int64_t outputs =
      DescribeOperands(signature->output_arg(), node.outputs(), node.attributes);
  if (outputs != node.output_count())
    FailInvalid("it has ", node.output_count(), " outputs, but the op gives ", outputs);
  AddDefaultAttributes(node);
  CheckInputs(node, *signature);
}

}  // namespace tf2onnx
