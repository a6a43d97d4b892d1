#include "ir/parser.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "ir/regions.h"

namespace tf2onnx {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  std::unique_ptr<Graph> Parse() {
    Expect("graph(");
    for (bool are_captures = false; !Accept(")"); Accept(",")) {
      are_captures = Accept(";") || are_captures;
      const std::string name = ValueName();
      Expect(":");
      const Type type = ParseType(Word());
      values_[name] = are_captures ? graph_->AddCapture(name, type) : graph_->AddInput(name, type);
    }
    Expect("{");
    while (!Accept("return")) ParseNode();
    ParseList("}", [&] {
      const std::string name = ValueName();
      graph_->AddOutput(name, Lookup(name));
    });
    return std::move(graph_);
  }

 private:
  [[noreturn]] void Expected(std::string_view what) const {
    const auto line = 1 + std::count(text_.begin(), rest_.begin(), '\n');
    FailInvalid("line ", line, ": expected ", what, " at '", rest_.substr(0, 20), "'");
  }

  bool Peek(std::string_view token) {
    for (rest_ = absl::StripLeadingAsciiWhitespace(rest_); rest_.starts_with('#');
         rest_ = absl::StripLeadingAsciiWhitespace(rest_)) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    }
    return rest_.starts_with(token);
  }

  bool Accept(std::string_view token) { return Peek(token) && absl::ConsumePrefix(&rest_, token); }

  void Expect(std::string_view token) {
    if (!Accept(token)) Expected(token);
  }

  std::string Word() {
    Peek("");
    const auto continues = [&](size_t i) {
      const bool tensor_index =
          rest_[i] == ':' && i + 1 < rest_.size() && absl::ascii_isdigit(rest_[i + 1]);
      return tensor_index || absl::ascii_isalnum(rest_[i]) || absl::StrContains("_./+-?", rest_[i]);
    };
    size_t length = 0;
    while (length < rest_.size() && continues(length)) ++length;
    if (length == 0) Expected("a word");
    std::string word(rest_.substr(0, length));
    rest_.remove_prefix(length);
    return word;
  }

  template <typename ItemParser>
  void ParseList(std::string_view closer, const ItemParser& parse_item) {
    if (Accept(closer)) return;
    do {
      parse_item();
    } while (Accept(","));
    Expect(closer);
  }

  std::string ValueName() {
    Expect("%");
    return Word();
  }

  Value* Lookup(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) Expected("a defined value, not %" + name + ",");
    return found->second;
  }

  Shape ParseShape() {
    if (Accept("[...]")) return std::nullopt;
    Expect("[");
    Dims dims;
    ParseList("]", [&] {
      const std::string word = Word();
      if (int64_t size = 0; absl::SimpleAtoi(word, &size)) {
        dims.emplace_back(size);
      } else {
        dims.push_back(word == "?" ? Dim() : graph_->symbols.Named(word));
      }
    });
    return dims;
  }

  Type ParseType(const std::string& first_word) {
    const bool is_list = first_word == "list" && Accept("of");
    const std::optional<DType> dtype = ParseDType(is_list ? Word() : first_word);
    if (!dtype) Expected("an element type");
    return {*dtype, ParseShape(), is_list ? std::optional(ListType()) : std::nullopt};
  }

  std::string ParseString() {
    Expect("\"");
    size_t length = 0;
    while (length < rest_.size() && rest_[length] != '"') length += rest_[length] == '\\' ? 2 : 1;
    std::string text;
    if (length >= rest_.size() || !absl::CUnescape(rest_.substr(0, length), &text)) {
      Expected("a string");
    }
    rest_.remove_prefix(length + 1);
    return text;
  }

  Tensor ParseTensor(const Type& type) {
    const std::optional<Ints> shape = StaticSizes(type.shape);
    if (!shape) Expected("a static shape");
    std::vector<std::string> strings;
    std::vector<double> floats;
    Ints ints;
    Expect("{");
    ParseList("}", [&] {
      if (type.dtype == DType::kString) {
        strings.push_back(ParseString());
      } else if (IsFloat(type.dtype) ? !absl::SimpleAtod(Word(), &floats.emplace_back())
                                     : !absl::SimpleAtoi(Word(), &ints.emplace_back())) {
        Expected("a number");
      }
    });
    if (type.dtype == DType::kString) return Tensor::FromStrings(*shape, strings);
    if (ElementCount(*shape) > kLongestIndexList) Expected("a smaller tensor");
    if (floats.size() == 1) floats.assign(ElementCount(*shape), double{floats[0]});
    if (ints.size() == 1) ints.assign(ElementCount(*shape), int64_t{ints[0]});
    return IsFloat(type.dtype) ? Tensor::FromDoubles(type.dtype, *shape, floats)
                               : Tensor::FromInts(type.dtype, *shape, ints);
  }

  template <typename T>
  std::vector<T> ListOfKind(const std::vector<Attribute>& items) const {
    std::vector<T> list;
    for (const Attribute& item : items) {
      if (!std::holds_alternative<T>(item)) Expected("a list of one kind");
      list.push_back(std::get<T>(item));
    }
    return list;
  }

  Attribute ParseListAttribute() {
    std::vector<Attribute> items;
    ParseList("]", [&] { items.push_back(ParseSingleAttribute()); });
    if (items.empty()) return Ints{};
    if (std::holds_alternative<float>(items[0])) return ListOfKind<float>(items);
    if (std::holds_alternative<std::string>(items[0])) return ListOfKind<std::string>(items);
    if (std::holds_alternative<DType>(items[0])) return ListOfKind<DType>(items);
    if (std::holds_alternative<Shape>(items[0])) return ListOfKind<Shape>(items);
    if (std::holds_alternative<FunctionRef>(items[0])) return ListOfKind<FunctionRef>(items);
    return ListOfKind<int64_t>(items);
  }

  Attribute ParseSingleAttribute() {
    if (Peek("\"")) return ParseString();
    if (Accept("@")) return FunctionRef{Word(), nullptr};
    const std::string word = Word();
    if (word == "true" || word == "false") return word == "true";
    if (word == "shape") return ParseShape();
    if (int64_t integer = 0; absl::SimpleAtoi(word, &integer)) return integer;
    if (float number = 0; absl::SimpleAtof(word, &number)) return number;
    if (Peek("[")) return ParseTensor(ParseType(word));
    if (const std::optional<DType> dtype = ParseDType(word)) return *dtype;
    Expected("an attribute's value");
  }

  Tensor ParseInlineConstant() {
    const Attribute given = Accept("[") ? ParseListAttribute() : ParseSingleAttribute();
    if (const auto* tensor = std::get_if<Tensor>(&given)) return *tensor;
    if (const auto* x = std::get_if<float>(&given))
      return Tensor::FromDoubles(DType::kFloat32, {}, {*x});
    if (const auto* x = std::get_if<int64_t>(&given))
      return Tensor::FromInts(DType::kInt64, {}, {*x});
    const auto* list = std::get_if<Ints>(&given);
    if (list == nullptr) Expected("a value or a constant");
    return Tensor::FromInts(DType::kInt64, {std::ssize(*list)}, *list);
  }

  Value* ParseOperand(Node* user) {
    if (Accept("_")) return nullptr;
    if (Peek("%")) return Lookup(ValueName());
    const Tensor tensor = ParseInlineConstant();
    Node* constant = graph_->AddNode("Constant", user->name, {}, user);
    constant->attributes.Set("value", tensor);
    return constant->AddOutput(tensor.type());
  }

  Region ParseRegion(const Node& owner) {
    if (depth_ >= kDeepestRegion) Expected("fewer nested regions");
    Parser inner(text_);
    inner.rest_ = rest_;
    inner.depth_ = depth_ + 1;
    inner.graph_->symbols = graph_->symbols;
    const Region region = {inner.Parse(), static_cast<int>(RegionsOf(owner).size())};
    rest_ = inner.rest_;
    return region;
  }

  void ParseNode() {
    std::vector<std::string> names;
    ParseList("=", [&] { names.push_back(ValueName()); });
    Node* node = graph_->AddNode(Word(), names.empty() ? "" : names[0], {});
    Expect("(");
    ParseList(")", [&] { node->AddInput(ParseOperand(node)); });
    if (Accept("{")) {
      ParseList("}", [&] {
        const std::string name = Word();
        Expect("=");
        if (node->attributes.Has(name)) Expected("one value for each attribute");
        node->attributes.Set(name, Peek("graph(") ? ParseRegion(*node)
                                   : Accept("[")  ? ParseListAttribute()
                                                  : ParseSingleAttribute());
      });
    }
    if (OwnInputCount(*node) < 0) Expected("an input for each capture");
    const bool typed = Accept(":");
    for (const std::string& name : names) {
      if (typed && node->output_count() > 0) Expect(",");
      Value* value = node->AddOutput(typed ? ParseType(Word()) : Type{});
      if (const Tensor* tensor = value->constant()) value->type = tensor->type();
      value->name = name;
      values_[name] = value;
    }
  }

  std::string_view text_;
  std::string_view rest_;
  int depth_ = 0;
  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  absl::flat_hash_map<std::string, Value*> values_;
};

}  // namespace

std::unique_ptr<Graph> ParseGraph(std::string_view text) { return Parser(text).Parse(); }

}  // namespace tf2onnx
