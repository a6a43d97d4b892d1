#include "ir/tensor_spec.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/error.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

bool IsFree(std::string_view size) { return IsOneOf(size, {"-1", "?", "None"}); }

bool IsDimensionName(std::string_view size) {
  const auto is_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return !size.empty() && !absl::ascii_isdigit(size[0]) && std::ranges::all_of(size, is_word);
}

// A piece of a list, with its escapes resolved. `syntax` is as long as `text`, and has a letter in
// place of each character that was escaped.
struct Item {
  std::string text;
  std::string syntax;

  Item Trimmed(size_t begin, size_t end) const {
    while (begin < end && absl::ascii_isspace(syntax[begin])) ++begin;
    while (begin < end && absl::ascii_isspace(syntax[end - 1])) --end;
    return {text.substr(begin, end - begin), syntax.substr(begin, end - begin)};
  }
};

bool NeedsEscape(char c) { return std::string_view(",[]\\").find(c) != std::string_view::npos; }

// At the edge of a name, a blank would be trimmed, and a dash would start a flag.
bool CanBeEscaped(char c) { return NeedsEscape(c) || absl::ascii_isspace(c) || c == '-'; }

Item ResolveEscapes(std::string_view text) {
  Item item;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escapes = text[i] == '\\' && i + 1 < text.size() && CanBeEscaped(text[i + 1]);
    if (escapes) ++i;
    item.text += text[i];
    item.syntax += escapes ? 'x' : text[i];
  }
  return item;
}

std::vector<Item> SplitItems(const std::vector<std::string>& texts, std::string_view flag) {
  std::vector<Item> items;
  for (const std::string& text : texts) {
    const Item list = ResolveEscapes(text);
    const size_t earlier = items.size();
    int depth = 0;
    for (size_t begin = 0, end = 0; end <= list.syntax.size() && depth >= 0; ++end) {
      const char c = end < list.syntax.size() ? list.syntax[end] : ',';
      depth += static_cast<int>(c == '[') - static_cast<int>(c == ']');
      if (c != ',' || depth > 0) continue;
      if (Item item = list.Trimmed(begin, end); !item.text.empty())
        items.push_back(std::move(item));
      begin = end + 1;
    }
    if (depth != 0) FailUsage(flag, ": the brackets in '", text, "' don't match");
    if (items.size() == earlier) FailUsage(flag, " is empty; give a name, or leave the flag out");
  }
  return items;
}

TensorSpec ParseSpec(const Item& item, std::string_view flag) {
  if (!item.syntax.ends_with(']')) return {item.text, std::nullopt};
  const std::string_view text = item.text;
  const size_t open = item.syntax.rfind('[');
  TensorSpec spec{item.Trimmed(0, open).text, std::vector<std::string>()};
  const std::string_view inside =
      absl::StripAsciiWhitespace(text.substr(open + 1, text.size() - open - 2));
  if (inside.empty()) return spec;
  double elements = 1;
  for (std::string_view size : absl::StrSplit(inside, ',')) {
    size = absl::StripAsciiWhitespace(size);
    if (int64_t number = 0; absl::SimpleAtoi(size, &number) && number >= 0) {
      elements *= std::max<int64_t>(number, 1);
    } else if (!IsFree(size) && !IsDimensionName(size)) {
      FailUsage(flag, ": '", size, "' in ", text, " is not a size; write a number, -1 or a name",
                ", as in x:0[batch,224,224,3]");
    }
    spec.sizes->emplace_back(size);
  }
  if (elements >= 0x1p60 || std::ssize(*spec.sizes) > kMaxRank) {
    FailUsage(flag, ": the shape in ", text, " is too large");
  }
  return spec;
}

}  // namespace

Shape TensorSpec::ResolveShape(Symbols& symbols) const {
  if (!sizes) return std::nullopt;
  Dims dims;
  for (const std::string& size : *sizes) {
    if (IsFree(size)) {
      dims.emplace_back();
    } else if (int64_t number = 0; absl::SimpleAtoi(size, &number)) {
      dims.emplace_back(number);
    } else {
      dims.push_back(symbols.Named(size));
    }
  }
  return dims;
}

std::string EscapedForList(std::string_view name) {
  std::string escaped;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool is_at_edge = i == 0 || i + 1 == name.size();
    if (is_at_edge ? CanBeEscaped(name[i]) : NeedsEscape(name[i])) escaped += '\\';
    escaped += name[i];
  }
  return escaped;
}

std::vector<std::string> SplitList(const std::vector<std::string>& texts, std::string_view flag) {
  std::vector<std::string> names;
  for (Item& item : SplitItems(texts, flag)) names.push_back(std::move(item.text));
  return names;
}

std::vector<TensorSpec> ParseTensorSpecs(const std::vector<std::string>& texts,
                                         std::string_view flag) {
  std::vector<TensorSpec> specs;
  for (const Item& item : SplitItems(texts, flag)) specs.push_back(ParseSpec(item, flag));
  return specs;
}

}  // namespace tf2onnx
