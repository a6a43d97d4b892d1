// Ops that map each string to one result, or make strings.
#include "handlers/tensorflow/text/strings.h"

#include "handlers/registry.h"

namespace tf2onnx {
namespace {

// Zeros go between the sign and the digits, and spaces in front of both.
Value* PaddedInteger(Builder& b, Value* x, int64_t width, bool with_zeros) {
  Value* is_negative = b.Less(x, 0);
  Value* magnitude = b.Cast(x, DType::kUInt64);
  if (IsSigned(x->dtype())) {
    magnitude = b.Cast(b.Where(is_negative, b.Sub(0, b.Int64(x)), b.Int64(x)), DType::kUInt64);
  }
  Value* length = b.Add(b.Int64(is_negative), 1);
  constexpr int64_t kMostDigits = 20;
  uint64_t ten_to_the_digits = 1;
  for (int64_t digits = 1; digits < std::min(width, kMostDigits); ++digits) {
    ten_to_the_digits *= 10;
    Value* power = b.Scalar(DType::kUInt64, ten_to_the_digits);
    length = b.Add(length, b.Int64(b.Not(b.Less(magnitude, power))));
  }
  std::vector<std::string> paddings;
  for (int64_t used = 0; used <= width; ++used) {
    paddings.emplace_back(width - used, with_zeros ? '0' : ' ');
  }
  Value* padding = b.Gather(Texts(b, paddings), b.Min(length, width));
  Value* sign = b.Where(is_negative, Text(b, "-"), Text(b, ""));
  Value* front = with_zeros ? Joined(b, sign, padding) : Joined(b, padding, sign);
  return Joined(b, front, b.Cast(magnitude, DType::kString));
}

Value* AsString(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t width = node.attr<int64_t>("width");
  const auto& fill = node.attr<std::string>("fill");
  if (IsFloat(x->dtype())) FailUnsupported("floats are not supported: ONNX writes other digits");
  if (!fill.empty() && fill != "0") FailUnsupported("the fill '", fill, "' is not supported");
  if (width <= 1 && x->dtype() == DType::kBool) {
    return b.Where(x, Text(b, "true"), Text(b, "false"));
  }
  if (width <= 1 && IsInteger(x->dtype())) return b.Cast(x, DType::kString);
  if (width <= 0) return x;
  constexpr int64_t kWidest = 256;
  if (!IsInteger(x->dtype()) || width > kWidest) {
    FailUnsupported("a width is supported only for integers, and up to ", kWidest);
  }
  return PaddedInteger(b, x, width, fill == "0");
}

Value* StringToNumber(NodeContext& node) {
  return node.builder().Cast(node.input(0), node.output_dtype());
}

// Uses the locale "C", which every machine has. In it only ASCII letters change, as in TensorFlow.
Value* ChangeCase(NodeContext& node, const std::string& action) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (!node.attr<std::string>("encoding").empty()) {
    FailUnsupported("only ASCII (an empty encoding) is supported: ONNX lacks Unicode's case rules");
  }
  // StringNormalizer needs a vector that is not empty, so a dummy string is appended.
  Value* padded = b.Concat({b.Reshape(x, Ints{-1}), b.Unsqueeze(Text(b, "a"), {0})});
  Value* changed = b.Op(
      "StringNormalizer", {padded},
      {{"case_change_action", action}, {"is_case_sensitive", 1}, {"locale", std::string("C")}});
  return b.Reshape(b.Slice(changed, 0, 0, -1), b.ShapeOf(x));
}

Value* StringJoin(NodeContext& node) {
  Builder& b = node.builder();
  const auto& separator = node.attr<std::string>("separator");
  Value* text = node.input(0);
  for (int64_t i = 1; i < node.input_count(); ++i) {
    if (!separator.empty()) text = Joined(b, text, Text(b, separator));
    text = Joined(b, text, node.input(i));
  }
  return text;
}

// Both runtimes match with RE2.
Value* RegexFullMatch(NodeContext& node) {
  const std::string& pattern = node.op() == "RegexFullMatch" ? ConstantText(node, 1, "pattern")
                                                             : node.attr<std::string>("pattern");
  return node.builder().Op("RegexFullMatch", {node.input(0)}, {{"pattern", pattern}});
}

}  // namespace

Value* Text(Builder& builder, const std::string& text) {
  return builder.Constant(Tensor::FromStrings({}, {text}));
}

Value* Texts(Builder& b, std::vector<std::string> texts) {
  const Ints shape = {std::ssize(texts)};
  return b.Constant(Tensor::FromStrings(shape, std::move(texts)));
}

Value* Joined(Builder& b, Value* left, Value* right) { return b.Op("StringConcat", {left, right}); }

Value* IsNotEmpty(Builder& b, Value* texts) { return b.Not(b.Equal(texts, Text(b, ""))); }

Value* TextInput(const NodeContext& node) {
  Value* x = node.input(0);
  if (x->dtype() != DType::kString) FailInvalid("it takes strings, not ", ToString(x->type));
  return x;
}

Value* FlatTexts(const NodeContext& node) {
  return node.builder().Reshape(TextInput(node), Ints{-1});
}

Value* ShapedAs(Builder& b, Value* results, Value* x) { return b.Reshape(results, b.ShapeOf(x)); }

const std::string& ConstantText(const NodeContext& node, int64_t index, std::string_view what) {
  const Tensor* tensor = node.input(index)->constant();
  if (tensor == nullptr) Fail(ErrorKind::kNotStatic, "its ", what, " must be constant");
  if (tensor->dtype() != DType::kString || tensor->size() != 1) {
    FailInvalid("its ", what, " must be one string");
  }
  return tensor->strings()[0];
}

void RegisterStrings(Registry& registry) {
  registry.Add("AsString", AsString);
  registry.Limit("AsString", "no floats; a width only for integers, filled with spaces or zeros");
  registry.Add("StringToNumber", StringToNumber);
  registry.Limit("StringToNumber", "the model rejects numbers outside float64's normal range");
  registry.Add("StringLower", [](NodeContext& node) { return ChangeCase(node, "LOWER"); });
  registry.Add("StringUpper", [](NodeContext& node) { return ChangeCase(node, "UPPER"); });
  registry.Limit({"StringLower", "StringUpper"}, "no encoding='utf-8'");
  registry.Add("StringJoin", StringJoin);
  registry.Add({"RegexFullMatch", "StaticRegexFullMatch"}, RegexFullMatch);
  registry.Limit("RegexFullMatch", "a constant pattern");
}

}  // namespace tf2onnx
