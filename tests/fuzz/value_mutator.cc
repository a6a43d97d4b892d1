#include "fuzz/value_mutator.h"

#include <cmath>
#include <limits>
#include <string>

#include "ir/element.h"

namespace tf2onnx {
namespace {

// Moves a tensor's raw content into its list of values.
template <typename T>
void Unpack(tf::TensorProto& tensor, google::protobuf::RepeatedField<T>& values) {
  const std::string content(tensor.tensor_content());
  for (size_t i = 0; i < content.size() / sizeof(T); ++i) values.Add(Load<T>(content.data(), i));
  tensor.clear_tensor_content();
}

}  // namespace

tf::DataType ValueMutator::AnyType() {
  if (OneIn(3)) return static_cast<tf::DataType>(Below(tf::DT_UINT64 + 2));
  return OneOf({tf::DT_FLOAT, tf::DT_INT32, tf::DT_INT64, tf::DT_BOOL, tf::DT_HALF, tf::DT_STRING});
}

int64_t ValueMutator::AnyInteger() {
  if (!OneIn(4)) return Below(9) - 2;
  if (OneIn(4))
    return OneOf({std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max()});
  const int64_t power = int64_t{1} << (OneIn(4) ? 31 : Below(OneIn(2) ? 31 : 63));
  return OneOf({power, power, power - 1, -power});
}

float ValueMutator::AnyFloat() {
  if (OneIn(2)) return static_cast<float>(AnyInteger());
  return OneOf({-0.0F, 0.5F, 1e-30F, 1e-6F, 3e38F, INFINITY, -INFINITY, NAN});
}

const char* ValueMutator::AnyWord() {
  return OneOf({"", "SAME", "VALID", "EXPLICIT", "NCHW", "NHWC", "NCDHW", "REFLECT", "nearest",
                "gru", "ab,b->", "...a->a...", "aa->a", "\xff\x1b", "(", " "});
}

template <typename List, typename Element>
void ValueMutator::EditList(List& list, Element element) {
  if (list.empty() || OneIn(6)) {
    list.Add(std::move(element));
  } else if (OneIn(6)) {
    list.RemoveLast();
  } else {
    AnyOf(list) = element;
  }
}

void ValueMutator::Edit(tf::TensorShapeProto& shape) {
  if (OneIn(8)) shape.Clear();
  shape.set_unknown_rank(OneIn(16));
  tf::TensorShapeProto::Dim dim;
  dim.set_size(AnyInteger());
  if (!OneIn(10)) EditList(*shape.mutable_dim(), dim);
}

void ValueMutator::Refill(tf::TensorProto& tensor) {
  tf::TensorProto filled;
  filled.set_dtype(tensor.dtype());
  *filled.mutable_tensor_shape() = tensor.tensor_shape();
  for (int count = Below(5); count > 0; --count) Edit(filled);
  tensor = filled;
}

void ValueMutator::Edit(tf::TensorProto& tensor) {
  if (tensor.dtype() == tf::DT_FLOAT) {
    Unpack(tensor, *tensor.mutable_float_val());
    EditList(*tensor.mutable_float_val(), AnyFloat());
  } else if (tensor.dtype() == tf::DT_INT64) {
    Unpack(tensor, *tensor.mutable_int64_val());
    EditList(*tensor.mutable_int64_val(), AnyInteger());
  } else if (tensor.dtype() == tf::DT_STRING) {
    EditList(*tensor.mutable_string_val(), std::string(AnyWord()));
  } else if (tensor.dtype() == tf::DT_BOOL) {
    EditList(*tensor.mutable_bool_val(), OneIn(2));
  } else {
    Unpack(tensor, *tensor.mutable_int_val());
    EditList(*tensor.mutable_int_val(), static_cast<int32_t>(AnyInteger()));
  }
}

void ValueMutator::Edit(tf::AttrValue::ListValue& list) {
  if (!list.shape().empty()) {
    Edit(AnyOf(*list.mutable_shape()));
  } else if (!list.type().empty()) {
    EditList(*list.mutable_type(), AnyType());
  } else if (!list.f().empty()) {
    EditList(*list.mutable_f(), AnyFloat());
  } else if (!list.s().empty()) {
    EditList(*list.mutable_s(), std::string(AnyWord()));
  } else {
    EditList(*list.mutable_i(), AnyInteger());
  }
}

void ValueMutator::Edit(tf::AttrValue& value) {
  if (value.has_tensor()) {
    tf::TensorProto& tensor = *value.mutable_tensor();
    if (!OneIn(3)) return Edit(tensor);
    Edit(*tensor.mutable_tensor_shape());
    if (!tensor.tensor_content().empty()) Refill(tensor);
  } else if (value.has_shape()) {
    Edit(*value.mutable_shape());
  } else if (value.has_list()) {
    Edit(*value.mutable_list());
  } else if (value.has_type()) {
    value.set_type(AnyType());
  } else if (value.has_b()) {
    value.set_b(!value.b());
  } else if (value.has_f()) {
    value.set_f(AnyFloat());
  } else if (value.has_s()) {
    value.set_s(AnyWord());
  } else {
    value.set_i(AnyInteger());
  }
}

}  // namespace tf2onnx
