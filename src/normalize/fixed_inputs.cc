#include "normalize/fixed_inputs.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "interface/tensor_index.h"
#include "ir/tensor_spec.h"
#include "tf_ops/graph_edits.h"

namespace tf2onnx {
namespace {

std::optional<Tensor> ParseElement(std::string_view text, DType dtype) {
  if (bool flag = false; dtype == DType::kBool) {
    return absl::SimpleAtob(text, &flag) ? std::optional(Tensor::FromInts(dtype, {}, {flag}))
                                         : std::nullopt;
  }
  if (double number = 0; IsFloat(dtype) && absl::SimpleAtod(text, &number)) {
    return Tensor::FromDoubles(dtype, {}, {number});
  }
  if (int64_t number = 0; IsInteger(dtype) && absl::SimpleAtoi(text, &number)) {
    Tensor element = Tensor::FromInts(dtype, {}, {number});
    if (element.ToInts()[0] == number && (number >= 0 || IsSigned(dtype))) return element;
  }
  return std::nullopt;
}

// The shape of "[[1,2],[3,4]]"; nothing if its rows differ in length or its brackets don't match.
std::optional<Ints> ListShape(std::string_view text) {
  Ints shape;
  Ints lengths;
  bool in_item = false;
  for (const char c : text) {
    if (absl::ascii_isspace(c)) continue;
    const bool is_item = c != '[' && c != ']' && c != ',';
    if (!lengths.empty() && (c == '[' || (is_item && !in_item))) ++lengths.back();
    in_item = is_item;
    if (c == '[') lengths.push_back(0);
    if (c != ']') continue;
    if (lengths.empty()) return std::nullopt;
    shape.resize(std::max(shape.size(), lengths.size()), -1);
    int64_t& size = shape[lengths.size() - 1];
    if (size >= 0 && size != lengths.back()) return std::nullopt;
    size = lengths.back();
    lengths.pop_back();
  }
  return lengths.empty() ? std::optional(shape) : std::nullopt;
}

// One value fills the tensor; "[1,2,3]" lists its elements.
Tensor ParseValue(std::string_view text, const Value& target, const std::string& assignment) {
  const DType dtype = target.dtype();
  const bool is_list = dtype != DType::kString && text.starts_with('[') && text.ends_with(']');
  Ints smallest;
  for (const Dim& dim : target.type.shape.value_or(Dims{}))
    smallest.push_back(dim.is_static() ? dim.value() : 1);
  if (dtype == DType::kString && ElementCount(smallest) == 1)
    return Tensor::FromStrings(smallest, {std::string(text)});
  std::vector<std::string_view> items = {text};
  if (is_list) items = absl::StrSplit(text, absl::ByAnyChar("[],"), absl::SkipWhitespace());
  std::string bytes;
  for (const std::string_view item : items) {
    const std::optional<Tensor> element = ParseElement(absl::StripAsciiWhitespace(item), dtype);
    if (!element) {
      FailUsage("--constant ", assignment, ": '", item, "' is not a value of type ", NameOf(dtype));
    }
    if (!is_list) return Tensor::Splat(*element, smallest);
    bytes += element->Read().view();
  }
  const std::optional<Ints> shape = ListShape(text);
  if (!shape || ElementCount(*shape) != std::ssize(items) ||
      !Compatible(ToDims(*shape), target.type.shape) || !IsNumberOrBool(dtype)) {
    FailUsage("--constant ", assignment, ": the list does not fit ", ToString(target.type));
  }
  if (std::ssize(*shape) > kMaxRank)
    FailUsage("--constant: the list for ", target.name, " nests more than ", kMaxRank, " deep");
  return Tensor::FromBytes(dtype, *shape, bytes);
}

class Fixer {
 public:
  Fixer(Graph& graph, const Signature* signature)
      : graph_(graph), signature_(signature), index_(graph) {}

  FixedInputs Run(const FixedInputsRequest& request) {
    // All names are looked up first, as the edits move them.
    std::vector<std::pair<Value*, Tensor>> constants;
    for (const std::string& assignment : request.constants) {
      const size_t equals = assignment.find('=');
      if (equals == std::string::npos) {
        FailUsage("--constant takes NAME=VALUE, as in is_training=false; not '", assignment, "'");
      }
      Value* value = Find(assignment.substr(0, equals), "--constant");
      constants.emplace_back(value, ParseValue(assignment.substr(equals + 1), *value, assignment));
    }
    const Values defaulted = FindDefaulted(request.use_default, "--use_default");
    FixedInputs result{{defaulted.begin(), defaulted.end()},
                       FindDefaulted(request.ignore_default, "--ignore_default")};
    for (Value* value : defaulted)
      TurnIntoIdentity(*value->producer(), value->producer()->input(0));
    for (Value* value : result.required) {
      value->producer()->op = "Placeholder";
      value->producer()->SetInputs({});
    }
    for (const auto& [value, tensor] : constants) {
      Value* constant = AddConst(graph_, value->producer()->name, tensor);
      Supersede(value, constant);
      result.fixed.insert(constant);
    }
    return result;
  }

 private:
  const Signature::Entry* EntryNamed(std::string_view name) const {
    return signature_ != nullptr ? FindEntry(signature_->inputs, name) : nullptr;
  }

  // A signature that is built by hand may give a default to a plain placeholder.
  void AdoptDefault(Node& node, const Signature::Entry* entry) {
    if (node.op != "Placeholder" || entry == nullptr || !entry->default_value ||
        entry->default_value->dtype() != node.output()->dtype()) {
      return;
    }
    node.op = "PlaceholderWithDefault";
    node.SetInputs({AddConst(graph_, node.name + "/default", *entry->default_value)});
  }

  Value* Find(std::string_view given, std::string_view flag) {
    const std::string_view name = absl::StripAsciiWhitespace(given);
    const Signature::Entry* entry = EntryNamed(name);
    Value* value = entry != nullptr ? index_.Find(entry->tensor) : index_.Find(name, signature_);
    if (value == nullptr) FailUsage(flag, ": ", index_.ExplainMissing(name));
    if (!seen_.insert(value).second) FailUsage(flag, ": ", value->name, " is set twice");
    return value;
  }

  Values FindDefaulted(const std::vector<std::string>& texts, std::string_view flag) {
    Values values;
    for (const std::string& name : SplitList(texts, flag)) {
      Node& node = *values.emplace_back(Find(name, flag))->producer();
      AdoptDefault(node, EntryNamed(name));
      if (node.op != "PlaceholderWithDefault" || node.defect) {
        FailUsage(flag, ": ", name, " is a ", node.op,
                  " and has no default; fix its value with --constant ", name, "=VALUE");
      }
    }
    return values;
  }

  Graph& graph_;
  const Signature* signature_;
  TensorIndex index_;
  ValueSet seen_;
};

}  // namespace

FixedInputs FixInputs(Graph& graph, const Signature* signature, const FixedInputsRequest& request) {
  if (request.constants.empty() && request.use_default.empty() && request.ignore_default.empty())
    return {};
  return Fixer(graph, signature).Run(request);
}

}  // namespace tf2onnx
