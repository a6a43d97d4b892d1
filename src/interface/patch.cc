#include "interface/patch.h"

#include <algorithm>
#include <set>

#include "absl/strings/numbers.h"
#include "base/text.h"
#include "base/text_encoding.h"
#include "interface/patch_values.h"
#include "interface/tensor_index.h"
#include "ir/match.h"
#include "ir/printer.h"
#include "tf_ops/graph_edits.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

constexpr int kFormatVersion = 1;

template <typename Step>
void Within(const std::string& place, const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    Fail(error.kind(), place, ": ", error.what());
  }
}

std::string Alternatives(const std::string& name, const std::vector<std::string>& known) {
  const std::vector<std::string> nearest = NearestNames(name, known);
  if (!nearest.empty()) return "; did you mean " + ListOf(nearest) + "?";
  return known.empty() ? "" : "; there are " + ListOf(known);
}

void RequireObject(const Json& json, const std::vector<std::string>& keys) {
  if (!json.is_object()) FailInvalid("it must be an object with ", ListOf(keys));
  for (const auto& [key, value] : json.items()) {
    if (std::ranges::count(keys, key) == 0)
      FailInvalid("the key \"", key, "\" is unknown", Alternatives(key, keys));
  }
}

const Json& PatchesOf(const Json& file) {
  const std::vector<std::string> keys = {"format_version", "patches"};
  if (file.is_object() && file.value("format_version", Json()) != kFormatVersion) {
    if (!file.contains("format_version")) FailInvalid("add \"format_version\": ", kFormatVersion);
    FailInvalid("its format_version is ", file["format_version"].dump(),
                ", and this tf2onnx-cpp knows only ", kFormatVersion);
  }
  RequireObject(file, keys);
  if (!file.contains("patches") || !file["patches"].is_array())
    FailInvalid("it needs a list called \"patches\"");
  return file["patches"];
}

class Patcher {
 public:
  Patcher(Graph& graph, const Log& log) : graph_(graph), log_(log) {}

  std::string Apply(const Json& patch) {
    RequireObject(patch, {"node", "attributes", "inputs", "comment"});
    if (!patch.contains("node") || !patch["node"].is_string())
      FailInvalid("it needs the name of a \"node\"");
    Node& node = Find(patch["node"]);
    const Json attributes = patch.value("attributes", Json::object());
    const Json inputs = patch.value("inputs", Json::object());
    if (!attributes.is_object() || !inputs.is_object() || (attributes.empty() && inputs.empty()))
      FailInvalid("it needs \"attributes\" or \"inputs\", as an object such as {\"1\": [2, 3]}");
    for (const auto& item : attributes.items()) {
      Within(absl::StrCat("the attribute ", item.key(), " of ", node.name),
             [&] { SetAttribute(node, item.key(), item.value()); });
    }
    const Values before = node.inputs();
    for (const auto& item : inputs.items()) {
      Within(absl::StrCat("input ", item.key(), " of ", node.name),
             [&] { SetInput(node, InputIndex(before, item.key()), item.value()); });
    }
    return node.name;
  }

 private:
  Node& Find(const std::string& name) const {
    std::vector<std::string> names;
    for (Node& node : graph_.nodes()) {
      if (node.name == name) return node;
      names.push_back(node.name);
    }
    if (const Value* tensor = TensorIndex(graph_).Find(name)) return *tensor->producer();
    const std::vector<std::string> nearest = NearestNames(name, names);
    FailUsage("the model has no node ", name,
              nearest.empty() ? "; 'inspect --nodes \"*\"' lists them"
                              : "; did you mean " + ListOf(nearest) + "?");
  }

  static int64_t InputIndex(const Values& inputs, const std::string& key) {
    int64_t index = 0;
    if (absl::SimpleAtoi(key, &index) && index >= 0 && index < std::ssize(inputs)) return index;
    std::vector<std::string> choices;
    Ints named;
    for (const Value* input : inputs) {
      const std::string name = input != nullptr ? input->name : "left out";
      if (name == key || name == key + ":0") named.push_back(std::ssize(choices));
      choices.push_back(absl::StrCat(choices.size(), " (", name, ")"));
    }
    if (named.size() == 1) return named[0];
    FailUsage(choices.empty() ? "the node has no inputs" : "choose one of " + ListOf(choices));
  }

  void Note(const Node& node, const std::string& what, const Attribute& value) {
    if (!changes_.emplace(&node, what).second) FailUsage("it is patched twice");
    log_.Notice("patched ", what, " of ", node.name, " to ", ToString(value));
  }

  void SetAttribute(Node& node, const std::string& name, const Json& json) {
    std::vector<std::string> names;
    for (const auto& [each, value] : node.attributes) {
      if (!each.starts_with('_')) names.push_back(each);
    }
    if (std::ranges::count(names, name) == 0)
      FailUsage("this ", node.op, " has none of that name", Alternatives(name, names));
    if (IsOneOf(name, {"N", "num", "num_split", "num_partitions", "num_outs", "num_args"}))
      FailUsage("it counts inputs or outputs, so it can't be patched");
    const Attribute value = AttributeFromJson(json, *node.attributes.Find(name));
    Note(node, name, value);
    node.attributes.Set(name, value);
    if (const auto* tensor = std::get_if<Tensor>(&value); tensor != nullptr && node.op == "Const")
      node.output()->type = tensor->type();
    if (const auto* shape = std::get_if<Shape>(&value); shape && node.op.starts_with("Placeholder"))
      node.output()->type.shape = *shape;
  }

  // Other readers of the constant keep the old value.
  void SetInput(Node& node, int64_t index, const Json& json) {
    const Value* old = node.optional_input(index);
    if (old == nullptr) FailUsage("the node leaves it out, so its type is unknown");
    const auto varies = [](const Node* above) { return IsInputSource(*above); };
    if (std::ranges::any_of(Upstream({old->producer()}, Edges::kData), varies))
      FailUsage(old->name, " is not constant; to fix it all the same, use --constant");
    const Tensor tensor = TensorFromJson(json, old->dtype());
    Note(node, absl::StrCat("input ", index), tensor);
    Value* constant = AddConst(graph_, absl::StrCat(node.name, "/patch_", index), tensor);
    constant->name = constant->producer()->name + ":0";
    constant->quantization = old->quantization;
    // The edge keeps the constant in the loop or branch of the one that it replaces.
    constant->producer()->control_inputs = old->producer()->control_inputs;
    node.SetInput(index, constant);
  }

  Graph& graph_;
  const Log& log_;
  std::set<std::pair<const Node*, std::string>> changes_;
};

}  // namespace

std::vector<std::string> ApplyPatch(const std::string& path, Graph& graph, const Log& log) {
  std::vector<std::string> patched;
  if (path.empty()) return patched;
  const std::string text = ReadTextFile(path);
  Within(path, [&] {
    const Json json = ParseJson(text);
    Patcher patcher(graph, log);
    for (const Json& patch : PatchesOf(json)) {
      Within(absl::StrCat("patch ", patched.size() + 1),
             [&] { patched.push_back(patcher.Apply(patch)); });
    }
  });
  if (patched.empty()) log.Warn(path, " lists no patch");
  return patched;
}

void WarnAboutIdlePatches(const std::vector<std::string>& patched, const std::vector<Node*>& needed,
                          const Log& log) {
  for (const std::string& name : patched) {
    if (std::ranges::count(needed, name, &Node::name) == 0)
      log.Warn("the patch of ", name, " has no effect, as the outputs don't need that node");
  }
}

}  // namespace tf2onnx
