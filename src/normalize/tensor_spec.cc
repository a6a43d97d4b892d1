#include "normalize/tensor_spec.h"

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

TensorSpec ParseSpec(std::string_view text, std::string_view flag) {
  const size_t open = text.rfind('[');
  if (!text.ends_with(']')) return {std::string(text), std::nullopt};
  TensorSpec spec{std::string(absl::StripAsciiWhitespace(text.substr(0, open))),
                  std::vector<std::string>()};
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

std::vector<std::string> SplitList(const std::vector<std::string>& texts, std::string_view flag) {
  std::vector<std::string> items;
  for (const std::string& text : texts) {
    const size_t earlier = items.size();
    int depth = 0;
    std::string item;
    for (const char c : text + ",") {
      depth += static_cast<int>(c == '[') - static_cast<int>(c == ']');
      if (depth < 0) break;
      if (c != ',' || depth > 0) {
        item += c;
        continue;
      }
      absl::StripAsciiWhitespace(&item);
      if (!item.empty()) items.push_back(std::exchange(item, ""));
    }
    if (depth != 0) FailUsage(flag, ": the brackets in '", text, "' don't match");
    if (items.size() == earlier) FailUsage(flag, " is empty; give a name, or leave the flag out");
  }
  return items;
}

std::vector<TensorSpec> ParseTensorSpecs(const std::vector<std::string>& texts,
                                         std::string_view flag) {
  std::vector<TensorSpec> specs;
  for (const std::string& item : SplitList(texts, flag)) specs.push_back(ParseSpec(item, flag));
  return specs;
}

}  // namespace tf2onnx
