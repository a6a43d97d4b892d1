#include "tf_ops/attr_proto.h"

#include <optional>

#include "tf_ops/tensor_proto.h"

namespace tf2onnx {
namespace {

template <typename Field, typename Reader>
auto Mapped(const Field& field, const Reader& read) {
  std::vector<decltype(read(field[0]))> list;
  list.reserve(field.size());
  for (const auto& item : field) list.push_back(read(item));
  return list;
}

}  // namespace

Attribute AttrReader::Read(const tf::AttrValue& proto) const {
  switch (proto.value_case()) {
    case tf::AttrValue::kS:
      return proto.s();
    case tf::AttrValue::kI:
      return proto.i();
    case tf::AttrValue::kF:
      return proto.f();
    case tf::AttrValue::kB:
      return proto.b();
    case tf::AttrValue::kType:
      return FromProto(proto.type());
    case tf::AttrValue::kShape:
      return FromProto(proto.shape());
    case tf::AttrValue::kTensor:
      budget_.SpendOn(proto.tensor());
      return FromProto(proto.tensor(), file_);
    case tf::AttrValue::kFunc:
      return ReadFunction(proto.func());
    case tf::AttrValue::kPlaceholder:
      if (const Attribute* given = caller_.Find(proto.placeholder())) return *given;
      FailInvalid("the caller gives no value for $", proto.placeholder());
    default:  // Old files write an empty list as no value at all.
      return ReadList(proto.list());
  }
}

Attribute AttrReader::ReadList(const tf::AttrValue::ListValue& list) const {
  if (!list.s().empty()) return std::vector<std::string>(list.s().begin(), list.s().end());
  if (!list.f().empty()) return std::vector<float>(list.f().begin(), list.f().end());
  if (!list.b().empty()) return Ints(list.b().begin(), list.b().end());
  if (!list.type().empty()) {
    return Mapped(list.type(), [](int type) { return FromProto(static_cast<tf::DataType>(type)); });
  }
  if (!list.shape().empty()) {
    return Mapped(list.shape(), [](const auto& shape) { return FromProto(shape); });
  }
  if (!list.func().empty()) {
    return Mapped(list.func(), [this](const auto& function) { return ReadFunction(function); });
  }
  return Ints(list.i().begin(), list.i().end());
}

FunctionRef AttrReader::ReadFunction(const tf::NameAttrList& proto) const {
  auto attributes = std::make_shared<Attributes>();
  ReadAll(proto.attr(), *attributes);
  return {proto.name(), std::move(attributes)};
}

void AttrReader::ReadAll(const google::protobuf::RepeatedPtrField<tf::AttrEntry>& entries,
                         Attributes& attributes) const {
  std::optional<Error> failure;
  for (const tf::AttrEntry& entry : entries) {
    const bool is_hint = entry.key().starts_with('_');
    if (is_hint && entry.key() != "_output_shapes") continue;
    try {
      attributes.Set(entry.key(), Read(entry.value()));
    } catch (const Error& error) {
      if (!is_hint) failure = error;
    }
  }
  if (failure) Fail(failure->kind(), failure->what());
}

void AttrReader::AddDefaults(const tf::OpDef& signature, Attributes& attributes) const {
  for (const auto& attr : signature.attr()) {
    if (attr.has_default_value() && !attributes.Has(attr.name())) {
      attributes.Set(attr.name(), Read(attr.default_value()));
    }
  }
}

}  // namespace tf2onnx
