#include "ir/printer.h"

#include <algorithm>
#include <charconv>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace tf2onnx {
namespace {

template <typename T>
std::string Shortest(T number) {
  std::string text(32, '\0');
  text.resize(std::to_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  return text;
}

template <typename Range, typename Printer>
std::string Joined(const Range& items, std::string_view separator, const Printer& print) {
  return absl::StrJoin(items, separator,
                       [&](std::string* out, const auto& item) { out->append(print(item)); });
}

// The parser gives regions their positions in the order of the text.
std::vector<Attributes::Entry> WithRegionsLast(const Attributes& attributes) {
  std::vector<Attributes::Entry> entries(attributes.begin(), attributes.end());
  std::ranges::stable_sort(entries, {}, [](const Attributes::Entry& entry) {
    const auto* region = std::get_if<Region>(&entry.second);
    return region != nullptr ? region->position : -1;
  });
  return entries;
}

// An input whose name is empty, a number or already taken is named by its position.
std::vector<std::string> InputNames(const Graph& graph) {
  std::vector<std::string> names;
  absl::flat_hash_set<std::string> taken;
  for (const Value* input : graph.inputs()) {
    std::string& name = names.emplace_back(input->name);
    if (std::ranges::all_of(name, absl::ascii_isdigit) || taken.contains(name)) {
      name = absl::StrCat("in", input->index());
    }
    while (!taken.insert(name).second) name += "_";
  }
  return names;
}

struct AttributePrinter {
  std::string operator()(int64_t value) const { return absl::StrCat(value); }
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(DType dtype) const { return std::string(NameOf(dtype)); }
  std::string operator()(const Shape& shape) const { return "shape" + ToString(shape); }
  std::string operator()(const FunctionRef& function) const { return "@" + function.name; }

  std::string operator()(const Region& region) const {
    return absl::StrReplaceAll(absl::StripSuffix(ToString(*region.graph), "\n"), {{"\n", "\n  "}});
  }

  std::string operator()(float value) const {
    const std::string text = Shortest(value);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }

  std::string operator()(const std::string& text) const {
    return absl::StrCat("\"", absl::CEscape(text), "\"");
  }

  std::string operator()(const Tensor& tensor) const {
    return absl::StrCat(ToString(tensor.type()), "{", Elements(tensor), "}");
  }

  template <typename T>
  std::string operator()(const std::vector<T>& list) const {
    return absl::StrCat("[", Joined(list, ",", *this), "]");
  }

  std::string Elements(const Tensor& tensor) const {
    constexpr int64_t kMostPrinted = 64;
    if (tensor.size() > kMostPrinted || !ExistsInOnnx(tensor.dtype())) return "...";
    if (tensor.dtype() == DType::kString) return Joined(tensor.strings(), ",", *this);
    if (!IsFloat(tensor.dtype())) return absl::StrJoin(tensor.ToInts(), ",");
    return Joined(tensor.ToDoubles(), ",", [&](double value) {
      return tensor.dtype() == DType::kFloat64 ? Shortest(value)
                                               : Shortest(static_cast<float>(value));
    });
  }
};

}  // namespace

std::string ToString(const Attribute& attribute) {
  return std::visit(AttributePrinter(), attribute);
}

std::string ToString(const Graph& graph) {
  absl::flat_hash_map<const Value*, int> numbers;
  const std::vector<std::string> input_names = InputNames(graph);
  const auto name = [&](const Value* value) -> std::string {
    if (value == nullptr) return "_";
    if (value->producer() == nullptr) {
      return "%" + (value->graph() == &graph ? input_names[value->index()] : value->name);
    }
    return absl::StrCat("%", numbers.emplace(value, numbers.size()).first->second);
  };
  const auto type = [&](const Value* value) { return ToString(value->type, &graph.symbols); };
  const auto declaration = [&](const Value* value) { return name(value) + ": " + type(value); };
  const auto attribute = [](const Attributes::Entry& entry) {
    return entry.first + "=" + ToString(entry.second);
  };
  const Values inputs = graph.inputs();
  const std::span own(inputs.begin(), graph.own_input_count());
  const std::span captures(inputs.begin() + std::ssize(own), inputs.end());
  std::string text =
      absl::StrCat("graph(", Joined(own, ", ", declaration), captures.empty() ? "" : "; ",
                   Joined(captures, ", ", declaration), ") {\n");
  for (const Node& node : graph.nodes()) {
    absl::StrAppend(&text, "  ", Joined(node.outputs(), ", ", name));
    absl::StrAppend(&text, " = ", node.op, "(", Joined(node.inputs(), ", ", name), ")");
    if (!node.attributes.empty()) {
      absl::StrAppend(&text, " {", Joined(WithRegionsLast(node.attributes), ", ", attribute), "}");
    }
    if (node.output_count() > 0) absl::StrAppend(&text, " : ", Joined(node.outputs(), ", ", type));
    absl::StrAppend(&text, node.name.empty() ? "" : "  # ", absl::CEscape(node.name), "\n");
  }
  absl::StrAppend(&text, "  return ", Joined(graph.outputs(), ", ", name), "\n}\n");
  return text;
}

}  // namespace tf2onnx
