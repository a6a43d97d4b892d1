#include "loader/onnx/onnx_schemas.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "loader/onnx/microsoft_schemas.h"
#include "onnx/defs/schema.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/libonnx.h"
#include "onnx_ops/schemas.h"

namespace tf2onnx {
namespace {

using onnx::OpSchema;
using Names = std::vector<std::string>;

struct Revision {
  int opset;
  // None for an op that has no handler.
  std::optional<OpSchema> schema;
};

OpSchema Linked(const char* op) { return *FindSchema(op); }

OpSchema::Attribute Optional(const char* name, const Attribute& fallback) {
  onnx::AttributeProto proto;
  ToOnnx(name, fallback, proto);
  return {name, "", proto};
}

// The inputs that have the constraint of this one take more types.
OpSchema WithTypes(OpSchema schema, size_t input, const Names& added) {
  const std::vector<OpSchema::FormalParameter> inputs = schema.inputs();
  Names types;
  for (const std::string* type : inputs[input].GetTypes()) types.push_back(*type);
  for (const std::string& type : added) types.push_back("tensor(" + type + ")");
  schema.TypeConstraint("Wider", types, "");
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].GetTypeStr() == inputs[input].GetTypeStr())
      schema.Input(i, inputs[i].GetName(), "", "Wider", inputs[i].GetOption());
  }
  return schema;
}

OpSchema OfFloats(const char* op, int input_count) {
  OpSchema schema;
  schema.SetName(op).Output(0, "Y", "", "T");
  schema.TypeConstraint("T", OpSchema::all_float_types_ir4(), "");
  for (int i = 0; i < input_count; ++i) schema.Input(i, absl::StrCat("X", i), "", "T");
  return schema;
}

// Left out are changes that only concern element types that the IR lacks, and changes of meaning
// alone, for which the handlers ask the node's opset.
std::map<std::string, Revision> ListRevisions() {
  std::map<std::string, Revision> all;
  const auto revise = [&](int opset, OpSchema schema) {
    schema.Finalize();
    all[schema.Name()] = {opset, schema};
  };
  revise(25, Linked("Attention")
                 .Attr(Optional("left_window_size", int64_t{-1}))
                 .Attr(Optional("right_window_size", int64_t{-1})));
  revise(28, WithTypes(Linked("BitShift"), 0, {"int8", "int16", "int32", "int64"}));
  revise(28, WithTypes(Linked("Celu"), 0, {"bfloat16", "float16", "double"}));
  revise(28, WithTypes(Linked("Compress"), 0, {"bfloat16"}));
  revise(28, WithTypes(Linked("Einsum"), 0, {"bfloat16"}));
  revise(28, WithTypes(Linked("OneHot"), 2, {"bfloat16"}));
  revise(28, WithTypes(Linked("ReverseSequence"), 0, {"bfloat16"}));
  revise(28, Linked("SpaceToDepth").Attr(Optional("mode", std::string("DCR"))));
  revise(28, WithTypes(Linked("Unique"), 0, {"bfloat16"}));
  revise(28, OfFloats("SwiGLU", 2).Attr(Optional("alpha", 1.0F)));
  revise(29, OfFloats("Expm1", 1));
  revise(29, WithTypes(Linked("GatherND"), 1, {"int32"}));
  revise(29, OfFloats("GeGLU", 2).Attr(Optional("approximate", std::string("none"))));
  revise(29, Linked("HammingWindow").Attr(Optional("alpha", 0.54F)).Attr(Optional("beta", 0.46F)));
  revise(29, OfFloats("Log1p", 1));
  revise(29, Linked("MeanVarianceNormalization").Attr(Optional("epsilon", 1e-9F)));
  revise(29, WithTypes(Linked("ScatterND"), 1, {"int32"}));
  for (const char* op : {"CausalConvWithState", "DequantizePacked", "GroupedMatMul",
                         "LinearAttention", "LogCumSumExp", "Pack", "Unpack"}) {
    all[op] = {29, std::nullopt};
  }
  return all;
}

// Null where libonnx's schema holds.
const Revision* RevisionAt(const std::string& op, int opset) {
  static const std::map<std::string, Revision> revisions = ListRevisions();
  const auto found = revisions.find(op);
  return found != revisions.end() && found->second.opset <= opset ? &found->second : nullptr;
}

// Null for an op that ONNX itself has at this opset, or that ONNX Runtime lacks too.
const OpSchema* RuntimeSchemaAt(const std::string& op, int opset) {
  if (op == "LayerNormalization" && opset < FirstOpsetWith(op)) return FindSchema(op);
  return FindMicrosoftSchema(op);
}

std::optional<std::string> ViolationOfRevision(const Node& node, const OpSchema& schema) {
  const Values& inputs = node.inputs();
  if (std::ssize(inputs) < schema.min_input() || std::ssize(inputs) > schema.max_input() ||
      node.output_count() < schema.min_output() || node.output_count() > schema.max_output()) {
    return "it has the wrong number of inputs or outputs";
  }
  for (const auto& [name, declared] : schema.attributes()) {
    if (declared.required && !node.attributes.Has(name))
      return absl::StrCat("its attribute '", name, "' is missing");
  }
  std::map<std::string, DType> bound;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& parameter = schema.inputs()[std::min(i, schema.inputs().size() - 1)];
    if (inputs[i] == nullptr && parameter.GetOption() == OpSchema::Optional) continue;
    if (inputs[i] == nullptr) return absl::StrCat("its input ", i, " is missing");
    const DType dtype = inputs[i]->dtype();
    const std::string name = absl::AsciiStrToLower(onnx::TensorProto::DataType_Name(ToOnnx(dtype)));
    const auto is_it = [&](const std::string* type) { return *type == "tensor(" + name + ")"; };
    if (std::ranges::none_of(parameter.GetTypes(), is_it) ||
        (parameter.GetIsHomogeneous() &&
         bound.emplace(parameter.GetTypeStr(), dtype).first->second != dtype)) {
      return absl::StrCat("its input ", i, " can't be ", NameOf(dtype));
    }
  }
  return std::nullopt;
}

}  // namespace

const OpSchema& SchemaOf(const std::string& op, int opset) {
  if (opset > kNewestOpsetRead)
    FailUnsupported("its opset is ", opset, ", and the newest that is read is ", kNewestOpsetRead);
  if (const OpSchema* schema = RuntimeSchemaAt(op, opset)) return *schema;
  if (const Revision* revision = RevisionAt(op, opset)) {
    if (!revision->schema) FailUnsupported("not supported");
    return *revision->schema;
  }
  const OpSchema* schema = FindSchema(op, opset);
  if (schema == nullptr) FailUnsupported("opset ", opset, " has no such op");
  return *schema;
}

std::optional<std::string> ViolationOfSchema(const Node& node, int opset) {
  if (RuntimeSchemaAt(node.op, opset) == nullptr && RevisionAt(node.op, opset) == nullptr)
    return SchemaViolationAt(node, opset);
  return ViolationOfRevision(node, SchemaOf(node.op, opset));
}

int FirstOpsetReadWith(const std::string& op) {
  if (RuntimeSchemaAt(op, kLowestOpset) != nullptr) return kLowestOpset;
  return FindSchema(op) != nullptr ? FirstOpsetWith(op) : RevisionAt(op, kNewestOpsetRead)->opset;
}

DType ElementTypeOf(int64_t code) {
  // IR version 14 added these.
  if (code == 27) FailUnsupported("FLOAT6E2M3 tensors are not supported");
  if (code == 28) FailUnsupported("FLOAT6E3M2 tensors are not supported");
  return FromOnnx(code);
}

}  // namespace tf2onnx
