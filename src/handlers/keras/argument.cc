#include "handlers/keras/argument.h"

#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/text.h"
#include "ir/match.h"
#include "keras_ops/call_record.h"
#include "keras_ops/dtype_policy.h"
#include "keras_ops/literal.h"

namespace tf2onnx {

bool Argument::is_tensor() const { return json_->contains(kInputTag); }
bool Argument::is_tuple() const { return MemberOrNull(*json_, kTupleTag).is_array(); }
bool Argument::is_slice() const { return MemberOrNull(*json_, kSliceTag).size() == 3; }
bool Argument::is_ellipsis() const { return json_->contains(kEllipsisTag); }

void Argument::Reject(std::string_view what) const {
  constexpr size_t kLongestQuote = 60;
  FailUnsupported(
      "its ", name_, " must be ", what, ", but is ",
      is_tensor() ? ToString(tensor()->type) : DumpPythonJson(*json_).substr(0, kLongestQuote));
}

Tensor Argument::constant(std::string_view what) const {
  if (is_none() || is_text()) Reject(what);
  const Tensor* elements = tensor(is_integer() ? DType::kInt64 : DType::kFloat64)->constant();
  if (elements == nullptr) Fail(ErrorKind::kNotStatic, "its ", name_, " must be constant");
  if (!IsNumberOrBool(elements->dtype()) || elements->size() > kLongestIndexList) Reject(what);
  return *elements;
}

bool Argument::flag(bool fallback) const {
  if (is_none()) return fallback;
  return is_flag() ? json_->get<bool>() : number() != 0;
}

double Argument::number() const {
  if (is_number()) return json_->get<double>();
  const Tensor elements = constant("a number");
  if (elements.size() != 1) Reject("a number");
  return elements.ToDoubles()[0];
}

int64_t Argument::integer() const {
  const double value = number();
  if (std::abs(value) > kLargestSize || value != std::floor(value)) Reject("a whole number");
  return static_cast<int64_t>(value);
}

Ints Argument::integers() const {
  Ints values;
  if (is_tensor()) {
    const Tensor elements = constant("whole numbers");
    for (const double value : elements.ToDoubles())
      values.push_back(Argument(value, name_, *node_).integer());
  } else {
    for (const Argument& item : items()) values.push_back(item.integer());
  }
  return values;
}

Ints Argument::integers(int64_t count, int64_t fallback) const {
  if (is_none() || is_number()) return Ints(count, integer(fallback));
  Ints values = integers();
  if (std::ssize(values) != count) Reject(Counted(count, "whole number"));
  return values;
}

std::string Argument::text() const {
  if (!is_text()) Reject("a text");
  return json_->get<std::string>();
}

std::string Argument::one_of(std::initializer_list<std::string_view> choices) const {
  std::string chosen = text(*choices.begin());
  if (!IsOneOf(chosen, choices)) Reject(absl::StrJoin(choices, " or "));
  return chosen;
}

DType Argument::dtype(DType fallback) const {
  return is_none() ? fallback : ParseDTypePolicy(*json_).compute;
}

Value* Argument::tensor(DType literal) const {
  if (is_tensor()) {
    const KerasJson& index = (*json_)[kInputTag];
    if (!index.is_number_integer() || index < 0) FailInvalid("its ", name_, " is no tensor");
    return node_->input(index.get<int64_t>());
  }
  Builder& b = node_->builder();
  if (const std::optional<Tensor> values = LiteralTensor(*json_, literal))
    return b.Constant(*values);
  if (!is_sequence() || items().empty())
    Reject(literal == DType::kUnknown ? "a tensor" : absl::StrCat("of type ", NameOf(literal)));
  const std::vector<Argument> parts = items();
  if (const auto typed = std::ranges::find_if(parts, &Argument::is_tensor); typed != parts.end())
    literal = typed->tensor()->dtype();
  Values rows;
  for (const Argument& part : parts) {
    Value* row = part.tensor(literal);
    literal = rows.empty() ? row->dtype() : literal;
    rows.push_back(b.Unsqueeze(b.Cast(row, literal), {0}));
  }
  return b.Concat(rows);
}

Values Argument::tensors() const {
  Values values;
  for (const Argument& item : items()) values.push_back(item.optional_tensor());
  return values;
}

std::vector<Argument> Argument::items() const {
  if (is_none()) return {};
  if (!is_sequence() && !is_slice()) return {*this};
  std::vector<Argument> parts;
  for (const KerasJson& part :
       json_->is_array() ? *json_ : (*json_)[is_slice() ? kSliceTag : kTupleTag])
    parts.emplace_back(part, name_, *node_);
  return parts;
}

Argument Argument::member(std::string_view key) const {
  return {MemberOrNull(*json_, key), std::string(key), *node_};
}

}  // namespace tf2onnx
