#include "handlers/tensorflow/text/simple_pattern.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/text_encoding.h"

namespace tf2onnx {
namespace {

// Each literal costs a loop in the model. A larger class is found among the text's characters.
constexpr size_t kMostLiterals = 128;
constexpr size_t kLongestPattern = 2048;

// What a part of a pattern matches.
struct Matched {
  void Add(const Matched& other) {
    literals.insert(other.literals.begin(), other.literals.end());
    is_listed = is_listed && other.is_listed && literals.size() <= kMostLiterals;
    is_character = is_character && other.is_character;
    if (!is_listed) literals.clear();
  }

  std::set<std::string> literals;
  bool is_listed = true;
  bool is_character = true;
};

Matched Unlisted() { return {.is_listed = false}; }

Matched CharactersBetween(char32_t low, char32_t high) {
  if (high - low >= kMostLiterals) return Unlisted();
  Matched matched;
  for (char32_t character = low; character <= high; ++character) {
    const std::optional<std::string> text = AsUtf8(character);
    if (!text) return Unlisted();
    matched.literals.insert(*text);
  }
  return matched;
}

// `bounds` has the first and the last character of each range.
Matched AsciiRanges(std::string_view bounds) {
  Matched matched;
  for (size_t i = 0; i < bounds.size(); i += 2)
    matched.Add(CharactersBetween(bounds[i], bounds[i + 1]));
  return matched;
}

Matched InSequence(const Matched& first, const Matched& second) {
  if (!first.is_listed || !second.is_listed ||
      first.literals.size() * second.literals.size() > kMostLiterals)
    return {.is_listed = false, .is_character = false};
  Matched both = {.is_character = false};
  for (const std::string& front : first.literals) {
    for (const std::string& back : second.literals) both.literals.insert(front + back);
  }
  return both;
}

// Each function takes a part from the front of the text. After a failure the text is of no use.
class PatternReader {
 public:
  explicit PatternReader(std::string_view text) : text_(text) {}

  std::string_view rest() const { return text_; }
  bool Take(std::string_view prefix) { return absl::ConsumePrefix(&text_, prefix); }

  // Stops at a ")" or a "+".
  std::optional<Matched> Alternatives() {
    Matched all;
    do {
      std::optional<Matched> sequence = Atom();
      while (sequence && !text_.empty() && !absl::StrContains("|)+", text_[0])) {
        const std::optional<Matched> next = Atom();
        sequence = next ? std::optional(InSequence(*sequence, *next)) : std::nullopt;
      }
      if (!sequence) return std::nullopt;
      all.Add(*sequence);
    } while (Take("|"));
    return all;
  }

  std::optional<Matched> Atom() {
    if (text_.empty() || absl::StrContains("()|*+?{^$", text_[0])) return std::nullopt;
    if (Take(".")) return Unlisted();
    if (Take("[")) return Bracketed();
    if (std::optional<Matched> named = EscapedClass()) return named;
    const std::optional<char32_t> character = Character();
    if (!character) return std::nullopt;
    return CharactersBetween(*character, *character);
  }

 private:
  std::optional<Matched> Bracketed() {
    Matched all = Take("^") ? Unlisted() : Matched();
    do {
      const bool is_named = text_.starts_with("[:") && absl::StrContains(text_.substr(2), ":]");
      std::optional<Matched> member = is_named ? PosixClass() : EscapedClass();
      if (!member && !is_named) member = Range();
      if (!member) return std::nullopt;
      all.Add(*member);
    } while (!Take("]"));
    return all;
  }

  std::optional<Matched> Range() {
    const std::optional<char32_t> low = Character();
    const std::optional<char32_t> high = !text_.starts_with("-]") && Take("-") ? Character() : low;
    if (!low || !high || *high < *low) return std::nullopt;
    return CharactersBetween(*low, *high);
  }

  std::optional<Matched> PosixClass() {
    using std::string_view_literals::operator""sv;
    constexpr std::pair<std::string_view, std::string_view> kClasses[] = {
        {"alnum", "09AZaz"},   {"alpha", "AZaz"},   {"ascii", "\0\x7f"sv},
        {"blank", "\t\t  "},   {"digit", "09"},     {"cntrl", "\0\x1f\x7f\x7f"sv},
        {"graph", "!~"},       {"lower", "az"},     {"print", " ~"},
        {"punct", "!/:@[`{~"}, {"space", "\t\r  "}, {"upper", "AZ"},
        {"word", "09AZaz__"},  {"xdigit", "09AFaf"}};
    for (const auto& [name, bounds] : kClasses) {
      if (Take(absl::StrCat("[:", name, ":]"))) return AsciiRanges(bounds);
      if (Take(absl::StrCat("[:^", name, ":]"))) return Unlisted();
    }
    return std::nullopt;
  }

  // Takes nothing if there is none.
  std::optional<Matched> EscapedClass() {
    if (Take("\\d")) return AsciiRanges("09");
    if (Take("\\s")) return AsciiRanges("\t\n\f\r  ");
    if (Take("\\w")) return AsciiRanges("09AZaz__");
    if (Take("\\D") || Take("\\S") || Take("\\W")) return Unlisted();
    if (text_.size() < 3 || !absl::StartsWithIgnoreCase(text_, "\\p")) return std::nullopt;
    const size_t last = text_[2] == '{' ? text_.find('}') : 2;
    if (last == std::string_view::npos) return std::nullopt;
    text_.remove_prefix(last + 1);
    return Unlisted();
  }

  std::optional<char32_t> Character() {
    if (Take("\\x")) return Hexadecimal();
    if (!Take("\\")) return TakeCharacter(text_);
    const std::optional<char32_t> escaped = TakeCharacter(text_);
    if (!escaped || *escaped > 0x7f) return std::nullopt;
    const char letter = static_cast<char>(*escaped);
    if (!absl::ascii_isalnum(letter)) return escaped;
    // These follow each other in ASCII, but for \b, which is a boundary here.
    const size_t control = std::string_view("a.tnvfr").find(letter);
    if (control == std::string_view::npos) return std::nullopt;
    return static_cast<char32_t>('\a' + control);
  }

  std::optional<char32_t> Hexadecimal() {
    const bool has_braces = Take("{");
    const size_t length = has_braces ? text_.find('}') : 2;
    const std::string_view digits = text_.substr(0, length);
    uint32_t number = 0;
    if (length > text_.size() || !std::ranges::all_of(digits, absl::ascii_isxdigit) ||
        !absl::SimpleHexAtoi(digits, &number) || number > 0x10ffff)
      return std::nullopt;
    text_.remove_prefix(has_braces ? length + 1 : length);
    return number;
  }

  std::string_view text_;
};

// Whether `second` can begin within `first`. If no literal can, the order in which they are looked
// for does not matter.
bool BeginsWithin(std::string_view first, std::string_view second) {
  for (; !first.empty(); first.remove_prefix(1)) {
    if (first.starts_with(second) || second.starts_with(first)) return true;
  }
  return false;
}

bool AnyOverlap(const std::set<std::string>& literals) {
  for (const std::string& first : literals) {
    for (const std::string& second : literals) {
      if (&first != &second && BeginsWithin(first, second)) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<SimplePattern> ParseSimplePattern(std::string_view pattern) {
  if (pattern.size() > kLongestPattern) return std::nullopt;
  PatternReader reader(pattern);
  const bool ignores_case = reader.Take("(?i)");
  SimplePattern simple;
  const bool is_plain_group = reader.Take("(?:");
  simple.is_captured = !is_plain_group && reader.Take("(");
  const std::string_view start = reader.rest();
  // Outside a group, a "+" repeats only the last atom.
  PatternReader one_atom = reader;
  std::optional<Matched> matched = one_atom.Atom();
  simple.repeats = matched && one_atom.rest().starts_with('+');
  if (simple.repeats) {
    reader = one_atom;
  } else {
    matched = reader.Alternatives();
  }
  const std::string_view body = start.substr(0, start.size() - reader.rest().size());
  if (simple.repeats) reader.Take("+");
  if (is_plain_group || simple.is_captured) {
    if (!reader.Take(")")) return std::nullopt;
    if (reader.Take("+")) {
      simple.repeats = true;
      simple.is_captured = false;
    }
  }
  if (!matched || !reader.rest().empty()) return std::nullopt;
  if (matched->is_character) simple.character = absl::StrCat(ignores_case ? "(?i)" : "", body);
  if (!ignores_case && !AnyOverlap(matched->literals))
    simple.literals.assign(matched->literals.begin(), matched->literals.end());
  if (simple.literals.empty() && simple.character.empty()) return std::nullopt;
  return simple;
}

std::optional<std::vector<std::string>> ParseRewrite(std::string_view rewrite, bool is_captured) {
  std::vector<std::string> texts(1);
  while (!rewrite.empty()) {
    if (absl::ConsumePrefix(&rewrite, "\\0") ||
        (is_captured && absl::ConsumePrefix(&rewrite, "\\1"))) {
      texts.emplace_back();
      continue;
    }
    if (absl::ConsumePrefix(&rewrite, "\\") && !rewrite.starts_with('\\')) return std::nullopt;
    texts.back() += rewrite[0];
    rewrite.remove_prefix(1);
  }
  return texts;
}

}  // namespace tf2onnx
