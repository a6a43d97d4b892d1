#include "base/text.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/os/os.h"
#include "base/printable.h"

namespace tf2onnx {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter != b[j - 1])});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

std::string_view TakeNumber(std::string_view& text) {
  const size_t length = std::min(text.find_first_not_of("0123456789"), text.size());
  std::string_view digits = text.substr(0, length);
  text.remove_prefix(length);
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return digits;
}

}  // namespace

std::vector<std::string> NearestNames(std::string_view name,
                                      const std::vector<std::string>& candidates) {
  constexpr size_t kMostSuggestions = 3;
  constexpr size_t kLongestCompared = 200;
  const std::string wanted = absl::AsciiStrToLower(name.substr(0, kLongestCompared));
  const size_t tolerance = std::max<size_t>(1, wanted.size() / 3);
  std::vector<std::pair<size_t, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    const std::string known = absl::AsciiStrToLower(candidate.substr(0, kLongestCompared));
    size_t distance = EditDistance(wanted, known);
    // A name that only lacks a scope counts as close, however long that scope is.
    if (known.ends_with("/" + wanted) || known.starts_with(wanted + "/")) {
      distance = std::min(distance, tolerance);
    }
    if (distance <= tolerance) ranked.emplace_back(distance, candidate);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> nearest;
  for (size_t i = 0; i < std::min(kMostSuggestions, ranked.size()); ++i) {
    nearest.push_back(ranked[i].second);
  }
  return nearest;
}

bool MatchesPattern(std::string_view pattern, std::string_view text) {
  if (pattern.find_first_of("*?") == std::string_view::npos) {
    return absl::StrContainsIgnoreCase(text, pattern);
  }
  return os::MatchesWildcards(std::string(pattern), std::string(text));
}

bool NaturalLess(std::string_view a, std::string_view b) {
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (absl::ascii_isdigit(left[0]) && absl::ascii_isdigit(right[0])) {
      const std::string_view x = TakeNumber(left);
      const std::string_view y = TakeNumber(right);
      if (x != y) return std::pair(x.size(), x) < std::pair(y.size(), y);
    } else if (left[0] != right[0]) {
      return left < right;
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.empty() == right.empty() ? a < b : left.empty();
}

std::string ListOf(const std::vector<std::string>& items, size_t most) {
  if (items.size() <= most) return Escaped(absl::StrJoin(items, ", "));
  return absl::StrCat(Escaped(absl::StrJoin(items.begin(), items.begin() + most, ", ")), " and ",
                      items.size() - most, " more");
}

std::string Counted(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string ShellQuoted(std::string_view word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-+=.,:/@%", c);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  if (Escaped(word) != word) return absl::StrCat("$'", absl::CEscape(word), "'");
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

}  // namespace tf2onnx
