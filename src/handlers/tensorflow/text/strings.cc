// Ops that map each string to one result, or make strings.
#include "handlers/tensorflow/text/strings.h"

#include "absl/strings/str_split.h"
#include "handlers/extensions.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/text/text_rows.h"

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
  if (!node.attr<std::string>("encoding").empty()) {
    FailUnsupported(
        "only ASCII is supported, as ONNX lacks Unicode's case rules; if only A to Z "
        "must change, export the model without the encoding");
  }
  // StringNormalizer needs a vector that is not empty, so a dummy string is appended.
  const auto with_dummy = [&](Value* texts) { return b.Concat({texts, Texts(b, {"a"})}); };
  const auto changed = [&](Value* texts) {
    return b.Op(
        "StringNormalizer", {texts},
        {{"case_change_action", action}, {"is_case_sensitive", 1}, {"locale", std::string("C")}});
  };
  Value* texts = FlatTexts(node);
  constexpr int64_t kFewTexts = 64;
  const bool are_few = texts->dim(0).is_static() && texts->dim(0).value() <= kFewTexts;
  if (are_few || node.opset() < kFirstOpsetWithText)
    return ShapedAs(b, b.Slice(changed(with_dummy(texts)), 0, 0, -1), node.input(0));
  // For each string, ONNX Runtime clears a buffer as long as the longest. So it is given only one.
  const std::string mark = "\x1f";
  const TextRows parts = SplitAt(b, texts, mark);
  Value* whole = changed(AllJoined(b, with_dummy(Joined(b, parts.pieces, Text(b, mark)))));
  Value* pieces = b.Slice(PiecesOfOne(b, whole, mark), 0, 0, -1);
  return ShapedAs(b, JoinedRows(node, {pieces, parts.splits}, mark), node.input(0));
}

Value* StringFormat(NodeContext& node) {
  Builder& b = node.builder();
  const auto& placeholder = node.attr<std::string>("placeholder");
  const std::vector<std::string> around =
      absl::StrSplit(node.attr<std::string>("template"), placeholder);
  if (std::ssize(around) != node.input_count() + 1)
    FailInvalid("its template does not have a placeholder for each input");
  Value* text = Text(b, around[0]);
  for (int64_t i = 0; i < node.input_count(); ++i) {
    Value* x = node.input(i);
    if (x->rank() != 0 || (x->dtype() != DType::kInt32 && x->dtype() != DType::kInt64))
      FailUnsupported("it can format only scalars of int32 or int64, not ", ToString(x->type));
    text = Joined(b, Joined(b, text, b.Cast(x, DType::kString)), Text(b, around[i + 1]));
  }
  return text;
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
  registry.Add("StringFormat", StringFormat);
  registry.Limit("StringFormat", "only scalars of int32 or int64");
  registry.Add("StringJoin", StringJoin);
  registry.Add({"RegexFullMatch", "StaticRegexFullMatch"}, RegexFullMatch);
  registry.Limit("RegexFullMatch", "a constant pattern");
}

}  // namespace tf2onnx
