#include "loader/tensorflow/traces.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "base/error.h"
#include "base/printable.h"
#include "base/text.h"
#include "tf_ops/tensor_proto.h"

namespace tf2onnx {
namespace {

// A function with more traces is no Hub module, and comparing them all would be slow.
constexpr size_t kMostComparedTraces = 256;

// Prints a value as Python would, with a tensor's type in place of the tensor. Tensor names are
// left out, because Keras saves each trace twice under different ones.
std::string ArgumentText(const tf::StructuredValue& value) {
  if (value.has_none_value()) return "None";
  if (value.has_bool_value()) return value.bool_value() ? "True" : "False";
  if (value.has_int64_value()) return absl::StrCat(value.int64_value());
  if (value.has_float64_value()) return absl::StrCat(value.float64_value());
  if (value.has_string_value()) return absl::StrCat("'", value.string_value(), "'");
  if (value.has_tensor_spec_value()) {
    const auto& spec = value.tensor_spec_value();
    return ToString(Type{FromProto(spec.dtype()), FromProto(spec.shape())});
  }
  std::vector<std::string> items;
  for (const auto* sequence : {&value.list_value(), &value.tuple_value()}) {
    for (const auto& item : sequence->values()) items.push_back(ArgumentText(item));
  }
  if (value.has_list_value() || value.has_tuple_value())
    return absl::StrCat("[", absl::StrJoin(items, ", "), "]");
  for (const auto* pairs : {&value.dict_value().fields(), &value.named_tuple_value().values()}) {
    for (const auto& pair : *pairs) items.push_back(pair.key() + ": " + ArgumentText(pair.value()));
  }
  std::ranges::sort(items);
  return items.empty() ? "..." : absl::StrCat("{", absl::StrJoin(items, ", "), "}");
}

const tf::StructuredValue& FieldOf(const tf::FunctionSpec& spec, std::string_view name) {
  for (const auto& pair : spec.fullargspec().named_tuple_value().values()) {
    if (pair.key() == name) return pair.value();
  }
  return tf::StructuredValue::default_instance();
}

const auto& ItemsOf(const tf::StructuredValue& value) {
  return (value.has_list_value() ? value.list_value() : value.tuple_value()).values();
}

struct Argument {
  std::string name;
  const tf::StructuredValue* value;
  // Null where the function declares none.
  const tf::StructuredValue* default_value = nullptr;

  bool is_tensor() const { return value->has_tensor_spec_value(); }
  bool is_training_flag() const { return name == "training" || name == "is_training"; }
};

std::vector<Argument> ArgumentsOf(const Trace& trace) {
  std::vector<Argument> arguments;
  if (trace.concrete == nullptr) return arguments;
  // A pair of the positional arguments and those by keyword.
  const auto& given = ItemsOf(trace.concrete->canonicalized_input_signature());
  if (given.size() != 2) return arguments;
  const auto& names = ItemsOf(FieldOf(*trace.spec, "args"));
  int position = trace.spec->is_method() ? 1 : 0;
  for (const auto& value : ItemsOf(given[0])) {
    arguments.push_back({position < names.size() ? names[position].string_value() : "", &value});
    ++position;
  }
  for (const auto& pair : given[1].dict_value().fields())
    arguments.push_back({pair.key(), &pair.value()});

  // The defaults belong to the last names.
  std::map<std::string_view, const tf::StructuredValue*> by_name;
  const auto& defaults = ItemsOf(FieldOf(*trace.spec, "defaults"));
  for (int back = 1; back <= std::min(names.size(), defaults.size()); ++back)
    by_name[names[names.size() - back].string_value()] = &defaults[defaults.size() - back];
  for (const auto& pair : FieldOf(*trace.spec, "kwonlydefaults").dict_value().fields())
    by_name[pair.key()] = &pair.value();
  for (Argument& argument : arguments) argument.default_value = by_name[argument.name];
  return arguments;
}

std::string ArgumentText(const std::vector<Argument>& arguments) {
  return absl::StrJoin(arguments, ", ", [](std::string* text, const Argument& argument) {
    if (!argument.name.empty()) text->append(argument.name + (argument.is_tensor() ? ": " : "="));
    text->append(ArgumentText(*argument.value));
  });
}

// 0 for training=False with all other settings at their defaults. Adds 1 if the flag is None, a
// tensor or missing, and 2 if another setting differs. nullopt for training=True.
std::optional<int> DistanceFromInference(const std::vector<Argument>& arguments) {
  bool is_turned_off = false;
  bool has_other_settings = false;
  for (const Argument& argument : arguments) {
    if (argument.is_training_flag()) {
      if (argument.value->bool_value() || argument.value->int64_value() != 0) return std::nullopt;
      is_turned_off = argument.value->has_bool_value();
    } else if (argument.default_value != nullptr && !argument.is_tensor()) {
      has_other_settings |= ArgumentText(*argument.value) != ArgumentText(*argument.default_value);
    }
  }
  return (is_turned_off ? 0 : 1) + (has_other_settings ? 2 : 0);
}

}  // namespace

std::string Trace::Name() const { return absl::StrCat(function, ":", index); }

std::vector<Trace> TracesOf(const tf::SavedObjectGraph& objects) {
  // Children may share an object, so a small file could list billions.
  constexpr size_t kMostListedBytes = size_t{16} << 20;
  std::vector<Trace> traces;
  size_t listed_bytes = 0;
  if (objects.nodes().empty()) return traces;
  for (const auto& child : objects.nodes(0).children()) {
    if (child.node_id() < 0 || child.node_id() >= objects.nodes_size()) continue;
    const tf::SavedObject& object = objects.nodes(child.node_id());
    int index = 0;
    const auto add = [&](const std::string& body_name) {
      listed_bytes += child.local_name().size() + body_name.size() + sizeof(Trace);
      if (listed_bytes > kMostListedBytes) FailInvalid("it lists too many traced functions");
      const auto found = objects.concrete_functions().find(body_name);
      traces.push_back({child.local_name(), index++, body_name, &object.function().function_spec(),
                        found != objects.concrete_functions().end() ? &found->second : nullptr});
    };
    std::ranges::for_each(object.function().concrete_functions(), add);
    if (object.has_bare_concrete_function())
      add(object.bare_concrete_function().concrete_function_name());
  }
  return traces;
}

std::string ListTraces(const std::vector<Trace>& traces) {
  constexpr size_t kMostLines = 20;
  constexpr size_t kLongestArguments = 300;
  std::string text;
  for (size_t i = 0; i < std::min(traces.size(), kMostLines); ++i) {
    absl::StrAppend(&text, "\n  --concrete_function ", ShellQuoted(traces[i].Name()), "  (",
                    Escaped(ArgumentText(ArgumentsOf(traces[i])).substr(0, kLongestArguments)),
                    ")");
  }
  if (traces.size() > kMostLines)
    absl::StrAppend(&text, "\n  and ", traces.size() - kMostLines, " more");
  return text;
}

const Trace* TraceForInference(const std::vector<Trace>& traces, std::string_view function) {
  std::map<int, std::map<std::string, const Trace*>> by_distance_and_arguments;
  size_t compared = 0;
  for (const Trace& trace : traces) {
    if (trace.function != function) continue;
    if (++compared > kMostComparedTraces) return nullptr;
    const std::vector<Argument> arguments = ArgumentsOf(trace);
    if (const std::optional<int> distance = DistanceFromInference(arguments))
      by_distance_and_arguments[*distance].emplace(ArgumentText(arguments), &trace);
  }
  if (by_distance_and_arguments.empty()) return nullptr;
  const auto& nearest = by_distance_and_arguments.begin()->second;
  return nearest.size() == 1 ? nearest.begin()->second : nullptr;
}

const Trace& ChooseTrace(const std::vector<Trace>& traces, const std::string& which) {
  std::vector<Trace> of_function;
  const Trace* only = nullptr;
  for (const Trace& trace : traces) {
    if (trace.Name() == which || trace.Name() == "__call__:" + which) return trace;
    if (trace.function != which) continue;
    of_function.push_back(trace);
    only = of_function.size() == 1 ? &trace : nullptr;
  }
  if (only != nullptr) return *only;
  if (const Trace* for_inference = TraceForInference(traces, which)) return *for_inference;
  if (!of_function.empty()) {
    FailUsage("--concrete_function: ", which,
              " has several traces; choose one:", ListTraces(of_function).c_str());
  }
  FailUsage(
      "--concrete_function: the model has no '", which, "'; ",
      traces.empty() ? "it has no traced functions" : "choose one:", ListTraces(traces).c_str());
}

}  // namespace tf2onnx
