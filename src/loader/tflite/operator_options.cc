#include "loader/tflite/operator_options.h"

#include <flatbuffers/flexbuffers.h>
#include <flatbuffers/reflection.h>

#include <algorithm>

#include "absl/strings/strip.h"
#include "ir/match.h"
#include "tf_ops/attr_proto.h"
#include "tflite_bfbs_generated.h"
#include "tflite_ops/options.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {
namespace {

// tflite.fbs, which names each field and gives its default.
const reflection::Schema& OwnSchema() {
  static const std::vector<uint8_t> aligned(
      tflite::ModelBinarySchema::data(),
      tflite::ModelBinarySchema::data() + tflite::ModelBinarySchema::size());
  return *reflection::GetSchema(aligned.data());
}

tflite::BuiltinOperator BuiltinOf(const tflite::OperatorCode& code) {
  return std::max(code.builtin_code(),
                  static_cast<tflite::BuiltinOperator>(code.deprecated_builtin_code()));
}

// Under its own name, such a custom operator would be taken for a builtin one or for a part of the
// graph's structure.
bool IsReserved(std::string_view op) {
  static const std::vector<std::string> builtins = BuiltinOperatorNames();
  return std::ranges::count(builtins, op) > 0 || op.starts_with("Placeholder") ||
         IsOneOf(absl::StripPrefix(op, "Ref"),
                 {"", kTfliteState, "Const", "Constant", "Enter", "Exit", "Identity", "LoopCond",
                  "Merge", "NextIteration", "Switch", "_SwitchN", "Variable", "VariableV2",
                  "VarHandleOp"});
}

Attribute EnumOption(const reflection::Enum& kind, int64_t number) {
  if (kind.name()->string_view().ends_with("TensorType"))
    return FromTflite(static_cast<tflite::TensorType>(number)).value_or(DType::kUnknown);
  const reflection::EnumVal* known = kind.values()->LookupByKey(number);
  return known != nullptr ? known->name()->str() : absl::StrCat(number);
}

Attribute OptionOf(const flatbuffers::Table& table, const reflection::Field& field) {
  const reflection::Type& type = *field.type();
  if (type.base_type() == reflection::Float) return flatbuffers::GetFieldF<float>(table, field);
  if (type.base_type() == reflection::String) return TextOf(flatbuffers::GetFieldS(table, field));
  if (type.base_type() == reflection::Vector) {
    if (type.element() == reflection::Int)
      return IntsOf(flatbuffers::GetFieldV<int32_t>(table, field));
    const auto* numbers = flatbuffers::GetFieldV<float>(table, field);
    return numbers != nullptr ? Attribute(std::vector<float>(numbers->begin(), numbers->end()))
                              : Ints();
  }
  const int64_t number = flatbuffers::GetAnyFieldI(table, field);
  if (type.base_type() == reflection::Bool) return number != 0;
  return type.index() >= 0 ? EnumOption(*OwnSchema().enums()->Get(type.index()), number) : number;
}

// `name` is empty for a table that we don't declare.
void ReadOptionTable(std::string_view name, const void* options, Attributes& attributes) {
  const reflection::Object* layout =
      OwnSchema().objects()->LookupByKey(absl::StrCat("tf2onnx.tflite.", name).c_str());
  if (layout == nullptr || options == nullptr) return;
  const auto& table = *static_cast<const flatbuffers::Table*>(options);
  for (const reflection::Field* field : *layout->fields()) {
    if (!field->deprecated()) attributes.Set(field->name()->string_view(), OptionOf(table, *field));
  }
  const int table_size = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable());
  for (int slot = flatbuffers::FieldIndexToOffset(layout->fields()->size()); slot < table_size;
       slot += sizeof(flatbuffers::voffset_t)) {
    if (table.CheckField(slot))
      FailUnsupported("it has an option that is newer than this converter");
  }
}

Attribute FlexibleOption(const flexbuffers::Reference& value) {
  if (value.IsBool()) return value.AsBool();
  if (value.IsIntOrUint()) return value.AsInt64();
  if (value.IsFloat()) return value.AsFloat();
  if (value.IsString()) return value.AsString().str();
  if (value.IsBlob())
    return std::string(value.AsBlob().data(), value.AsBlob().data() + value.AsBlob().size());
  Ints integers;
  std::vector<float> floats;
  bool has_floats = false;
  const auto add_all = [&](const auto& list) {
    for (size_t i = 0; i < list.size(); ++i) {
      if (!list[i].IsNumeric())
        FailUnsupported("it has an option that is a list of other things than numbers");
      has_floats = has_floats || list[i].IsFloat();
      integers.push_back(list[i].IsFloat() ? 0 : list[i].AsInt64());
      floats.push_back(list[i].AsFloat());
    }
  };
  add_all(value.AsVector());
  add_all(value.AsTypedVector());
  add_all(value.AsFixedTypedVector());
  return has_floats ? Attribute(floats) : integers;
}

// The op's name, and then its NodeDef.
void ReadFlexOptions(const flexbuffers::Reference& root, ExpansionBudget& budget,
                     Attributes& attributes) {
  const flexbuffers::Reference stored = root.AsVector()[1];
  tf::NodeDef proto;
  if (!stored.IsString() || !proto.ParseFromString(stored.AsString().str()))
    FailInvalid("its NodeDef is damaged");
  const Attributes no_caller;
  AttrReader(nullptr, no_caller, budget).ReadAll(proto.attr(), attributes);
}

}  // namespace

bool IsCustom(const tflite::OperatorCode& code) {
  return BuiltinOf(code) == tflite::BuiltinOperator::CUSTOM;
}

std::string OpNameOf(const tflite::OperatorCode& code) {
  const tflite::BuiltinOperator builtin = BuiltinOf(code);
  if (IsCustom(code)) {
    const std::string name = TextOf(code.custom_code());
    return IsReserved(name) ? "Custom" + name : name;
  }
  const std::string name = tflite::EnumNameBuiltinOperator(builtin);
  return name.empty() ? absl::StrCat("BUILTIN_", static_cast<int>(builtin)) : name;
}

void ReadBuiltinOptions(const tflite::Operator& op, Attributes& attributes) {
  ReadOptionTable(tflite::EnumNameBuiltinOptions(op.builtin_options_type()), op.builtin_options(),
                  attributes);
  ReadOptionTable(tflite::EnumNameBuiltinOptions2(op.builtin_options_2_type()),
                  op.builtin_options_2(), attributes);
}

void ReadCustomOptions(std::string_view options, ExpansionBudget& budget, Node& node) {
  const bool is_flex = node.op.starts_with(kFlexPrefix);
  if (options.empty() && !is_flex) return;
  // The copy is aligned.
  const std::vector<uint8_t> bytes(options.begin(), options.end());
  std::vector<uint8_t> visited;
  const bool is_flexible =
      !bytes.empty() && flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited);
  const flexbuffers::Reference root =
      is_flexible ? flexbuffers::GetRoot(bytes) : flexbuffers::Reference();
  if (is_flex) return ReadFlexOptions(root, budget, node.attributes);
  if (!root.IsMap()) return node.attributes.Set(kRawOptions, std::string(options));
  const flexbuffers::Map map = root.AsMap();
  constexpr size_t kMostOptions = 256;
  if (map.size() > kMostOptions) FailUnsupported("it has more than ", kMostOptions, " options");
  for (size_t i = 0; i < std::min(map.size(), map.Keys().size()); ++i) {
    const flexbuffers::Reference value = map.Values()[i];
    const std::string_view key = map.Keys()[i].AsKey();
    if (!value.IsNull() && !key.starts_with('_')) node.attributes.Set(key, FlexibleOption(value));
  }
}

}  // namespace tf2onnx
