#include "loader/keras/stored_calls.h"

#include "base/limits.h"
#include "ir/match.h"
#include "keras_ops/call_record.h"
#include "keras_ops/literal.h"
#include "loader/keras/python_values.h"

namespace tf2onnx {
namespace {

KerasJson Tagged(const char* tag, KerasJson content) {
  KerasJson json = KerasJson::object();
  json[tag] = std::move(content);
  return json;
}

class GraphReader {
 public:
  GraphReader(const Layer& model, const KerasVersion& version) : model_(model), version_(version) {
    for (const Layer& layer : model.inner) {
      if (!positions_.emplace(layer.name, positions_.size()).second)
        FailInvalid(model.name, " has two layers called ", layer.name);
    }
  }

  StoredGraph Read() {
    for (const Layer& layer : model_.inner) {
      std::vector<StoredCall>& calls = graph_.calls.emplace_back(layer.op == "InputLayer" ? 1 : 0);
      if (layer.op == "InputLayer") continue;
      for (const KerasJson& stored : layer.calls) calls.push_back(ReadCall(layer, stored));
    }
    CollectPorts(model_.config["input_layers"], graph_.inputs);
    CollectPorts(model_.config["output_layers"], graph_.outputs);
    if (graph_.outputs.empty()) FailInvalid(model_.name, " has no outputs");
    CountCallsFromZero();
    ForEachRef([&](const CallOutput& ref) {
      if (ref.call < 0 || ref.call >= std::ssize(graph_.calls[ref.layer]))
        FailInvalid(model_.name, " reads a call of ", model_.inner[ref.layer].name,
                    " that it lacks");
      int64_t& count = graph_.calls[ref.layer][ref.call].output_count;
      count = std::max(count, ref.output + 1);
    });
    SortCalls();
    SortAsKeras();
    return std::move(graph_);
  }

 private:
  static bool IsRef(const KerasJson& json) {
    return json.is_array() && json.size() >= 3 && json[0].is_string() &&
           json[1].is_number_integer() && json[2].is_number_integer();
  }

  CallOutput ToRef(const KerasJson& json) const {
    if (!IsRef(json)) FailInvalid(model_.name, " names a tensor in an unknown way");
    const auto layer = positions_.find(json[0].get<std::string>());
    if (layer == positions_.end())
      FailInvalid(model_.name, " reads the layer ", json[0].get<std::string>(), ", which it lacks");
    const CallOutput ref = {layer->second, json[1].get<int64_t>(), json[2].get<int64_t>()};
    if (ref.call < 0 || ref.output < 0 || ref.output >= kMostDeclaredTensors)
      FailInvalid(model_.name, " reads an output that ", layer->first, " can't have");
    return model_.inner[ref.layer].op == "InputLayer" ? CallOutput{ref.layer} : ref;
  }

  // Dicts flatten by sorted key, which is the order that the JSON has them in.
  void CollectPorts(const KerasJson& json, std::vector<CallOutput>& ports) const {
    if (IsRef(json) || json.is_primitive()) {
      ports.push_back(ToRef(json));
    } else {
      for (const KerasJson& part : json) CollectPorts(part, ports);
    }
  }

  static KerasJson AddOperand(StoredCall& call, std::variant<CallOutput, Tensor> operand) {
    call.operands.push_back(std::move(operand));
    return Tagged(kInputTag, call.operands.size() - 1);
  }

  StoredCall ReadCall(const Layer& layer, const KerasJson& stored) const {
    StoredCall call;
    if (MemberOrNull(stored, "args").is_structured() && stored.contains("kwargs")) {
      const KerasJson* args = ItemsOfTagged(stored["args"]);
      call.args = ReadValue(args != nullptr ? *args : stored["args"], false, call);
      call.kwargs = ReadValue(stored["kwargs"], false, call);
    } else {
      const KerasJson* kwargs = nullptr;
      KerasJson first = ReadFirstArgument(stored, kwargs, call);
      // Only a function keeps a list of one.
      if (first.is_array() && first.size() == 1 && !layer.op.starts_with(kTensorFlowFunctionPrefix))
        first = KerasJson(first[0]);
      call.args.push_back(std::move(first));
      if (kwargs != nullptr && !kwargs->is_null()) call.kwargs = ReadValue(*kwargs, true, call);
    }
    if (!call.args.is_array() || !call.kwargs.is_object())
      FailInvalid("a call of ", layer.name, " has arguments of an unknown form");
    return call;
  }

  // Before Keras 3, each tensor in it is [layer, call, output, the call's other arguments].
  KerasJson ReadFirstArgument(const KerasJson& json, const KerasJson*& kwargs,
                              StoredCall& call) const {
    if (const KerasJson* items = ItemsOfTagged(json))
      return ReadFirstArgument(*items, kwargs, call);
    if (json.is_array() && json.size() >= 3 && json[0].is_string()) {
      if (json.size() > 3) kwargs = &json[3];
      return json[0] == "_CONSTANT_VALUE" ? ReadValue(json[2], true, call)
                                          : AddOperand(call, ToRef(json));
    }
    if (json.is_primitive()) FailInvalid(model_.name, " names a tensor in an unknown way");
    KerasJson parts = json;
    auto place = parts.begin();
    for (const KerasJson& part : json) *place++ = ReadFirstArgument(part, kwargs, call);
    return parts;
  }

  // `has_bare_refs` is for Keras 2, which writes a tensor as a plain list, and a slice as a dict.
  KerasJson ReadValue(const KerasJson& json, bool has_bare_refs, StoredCall& call) const {
    if (json.is_primitive()) return json;
    if (has_bare_refs && IsRef(json) && json.size() == 3 &&
        positions_.contains(json[0].get<std::string>()))
      return AddOperand(call, ToRef(json));
    const auto read = [&](const KerasJson& part) { return ReadValue(part, has_bare_refs, call); };
    const std::string tag = TextOf(json, "class_name");
    const KerasJson& config = MemberOrNull(json, "config");
    if (tag == "__keras_tensor__") {
      CallOutput ref = ToRef(WithPlainValues(MemberOrNull(config, "keras_history")));
      ref.stated = {ParseDType(TextOf(config, "dtype")).value_or(DType::kFloat32),
                    ShapeFrom(WithPlainValues(MemberOrNull(config, "shape")))};
      return AddOperand(call, ref);
    }
    if (tag == "__ellipsis__") return Tagged(kEllipsisTag, true);
    if (tag == "__numpy__" || tag == "__tensor__") return AddOperand(call, ArrayOf(config));
    if (const KerasJson* items = ItemsOfTagged(json)) {
      KerasJson inner = read(*items);
      return inner.is_array() ? Tagged(kTupleTag, std::move(inner)) : inner;
    }
    const KerasJson& bounds = tag == "__slice__" ? config : json;
    if (bounds.size() == 3 && bounds.contains("start") && bounds.contains("stop") &&
        bounds.contains("step"))
      return Tagged(kSliceTag, KerasJson::array({read(bounds["start"]), read(bounds["stop"]),
                                                 read(bounds["step"])}));
    KerasJson parts(json.type());
    for (const auto& [key, part] : json.items()) {
      if (key == kInputTag) FailInvalid("an argument has the key ", key);
      if (json.is_array()) {
        parts.push_back(read(part));
      } else {
        parts[key] = read(part);
      }
    }
    return parts;
  }

  static Tensor ArrayOf(const KerasJson& config) {
    const KerasJson values = WithPlainValues(MemberOrNull(config, "value"));
    const std::optional<DType> dtype = ParseDType(TextOf(config, "dtype"));
    const std::optional<Tensor> array = dtype ? LiteralTensor(values, *dtype) : std::nullopt;
    if (!array) FailUnsupported("an array of type '", TextOf(config, "dtype"), "' can't be read");
    return *array;
  }

  template <typename Visitor>
  void ForEachRef(const Visitor& visit) {
    for (std::vector<StoredCall>& calls : graph_.calls) {
      for (StoredCall& call : calls) {
        for (auto& operand : call.operands) {
          if (auto* ref = std::get_if<CallOutput>(&operand)) visit(*ref);
        }
      }
    }
    std::ranges::for_each(graph_.inputs, visit);
    std::ranges::for_each(graph_.outputs, visit);
  }

  // An inner model may count its own definition as call 0. Keras 3 does so only in the list of
  // outputs. Before it, that depends on how the model was built, but shows: each call is read.
  void CountCallsFromZero() {
    if (version_.IsAtLeast(3)) {
      for (CallOutput& ref : graph_.outputs) {
        const Layer& layer = model_.inner[ref.layer];
        const bool counts_itself = layer.kind == Layer::Kind::kFunctional || layer.holds_code;
        if (counts_itself && ref.call > 0) --ref.call;
      }
      return;
    }
    std::vector<bool> counts_from_one(model_.inner.size());
    ForEachRef([&](const CallOutput& ref) {
      const Layer& layer = model_.inner[ref.layer];
      if ((layer.is_model() || layer.holds_code) && ref.call == std::ssize(graph_.calls[ref.layer]))
        counts_from_one[ref.layer] = true;
    });
    ForEachRef([&](CallOutput& ref) { ref.call -= counts_from_one[ref.layer] ? 1 : 0; });
  }

  // Without recursion, as a model may be very deep.
  void SortCalls() {
    enum class Mark : uint8_t { kOpen, kDone };
    absl::flat_hash_map<std::pair<int64_t, int64_t>, Mark> marks;
    // A call, and how many of its operands have been visited.
    std::vector<std::pair<CallOutput, size_t>> stack;
    const auto enter = [&](const CallOutput& ref) {
      const auto [mark, is_new] = marks.try_emplace({ref.layer, ref.call}, Mark::kOpen);
      if (is_new) {
        stack.emplace_back(ref, 0);
      } else if (mark->second == Mark::kOpen) {
        FailInvalid("the layer ", model_.inner[ref.layer].name, " depends on its own result");
      }
    };
    for (const CallOutput& output : graph_.outputs) {
      for (enter(output); !stack.empty();) {
        const CallOutput ref = stack.back().first;
        const auto& operands = graph_.calls[ref.layer][ref.call].operands;
        if (const size_t next = stack.back().second++; next == operands.size()) {
          marks[{ref.layer, ref.call}] = Mark::kDone;
          graph_.order.push_back(ref);
          stack.pop_back();
        } else if (const auto* source = std::get_if<CallOutput>(&operands[next])) {
          enter(*source);
        }
      }
    }
  }

  // Keras runs the calls first that are furthest from the outputs, and among those the ones that a
  // walk back from the outputs meets first. That matters where a layer changes its input's mask.
  void SortAsKeras() {
    // The distance, and the place in the walk.
    absl::flat_hash_map<std::pair<int64_t, int64_t>, std::pair<int64_t, int64_t>> ranks;
    const auto distance = [&](const CallOutput& ref) -> int64_t& {
      return ranks.try_emplace({ref.layer, ref.call}, 0, std::ssize(ranks)).first->second.first;
    };
    std::vector<int64_t> layer_distances(model_.inner.size());
    for (const CallOutput& ref : std::views::reverse(graph_.order)) {
      const int64_t own = std::max(distance(ref), layer_distances[ref.layer]);
      distance(ref) = layer_distances[ref.layer] = own;
      for (const auto& operand : graph_.calls[ref.layer][ref.call].operands) {
        if (const auto* source = std::get_if<CallOutput>(&operand)) {
          int64_t& further = distance(*source);
          further = std::max(further, own + 1);
        }
      }
    }
    std::ranges::sort(graph_.order, {}, [&](const CallOutput& ref) {
      const auto [far, place] = ranks.at({ref.layer, ref.call});
      return std::pair(-far, place);
    });
  }

  const Layer& model_;
  const KerasVersion& version_;
  absl::flat_hash_map<std::string, int64_t> positions_;
  StoredGraph graph_;
};

}  // namespace

StoredGraph ReadStoredGraph(const Layer& model, const KerasVersion& version) {
  return GraphReader(model, version).Read();
}

}  // namespace tf2onnx
