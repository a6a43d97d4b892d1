// Makes a node of each call of a layer. Inner models and wrapped layers are inlined.

#include "loader/keras/graph_maker.h"

#include "absl/container/node_hash_map.h"
#include "absl/strings/match.h"
#include "base/limits.h"
#include "ir/match.h"
#include "keras_ops/built_ins.h"
#include "loader/defects.h"
#include "loader/keras/masks.h"
#include "loader/keras/model_inputs.h"
#include "loader/keras/recurrent_calls.h"
#include "loader/keras/stored_calls.h"

namespace tf2onnx {
namespace {

// Where a call is, among the models around it.
struct Site {
  std::string name;
  std::vector<LayerPlace> path;
  bool is_in_wrapper = false;
  // A call around it has training=True.
  bool is_training = false;

  Site Inner(const Layer& layer, int64_t call = 0) const {
    Site inner = *this;
    absl::StrAppend(&inner.name, name.empty() ? "" : "/", layer.name);
    if (call > 0) absl::StrAppend(&inner.name, "@", call);
    inner.path.push_back({layer.name, call});
    return inner;
  }

  Site Wrapped(const Layer& layer) const {
    Site inner = Inner(layer);
    inner.is_in_wrapper = true;
    return inner;
  }
};

// What is wrong with a call whose node is not made yet.
struct Findings {
  std::optional<Error> defect;
};

bool ActsOtherwiseInTraining(const Layer& layer) {
  const auto is_positive = [&](const char* key) {
    const KerasJson& rate = MemberOrNull(layer.config, key);
    return rate.is_number() && rate > 0;
  };
  if (layer.op == "BatchNormalization") return layer.is_trainable;
  if (absl::StrContains(layer.op, "Dropout")) return is_positive("rate");
  return layer.op.starts_with("Rand") || is_positive("dropout") || is_positive("drop_path_rate") ||
         is_positive("recurrent_dropout") ||
         IsOneOf(layer.op, {"AugMix", "CutMix", "Equalization", "GaussianNoise", "MixUp", "Mosaic",
                            "RNN", "Solarization"});
}

// The layer's own settings. A first layer also has those of the model's input.
KerasJson SettingsOf(const Layer& layer) {
  KerasJson settings = layer.config;
  for (const char* key : {"batch_shape", "name", "trainable"}) settings.erase(key);
  return settings;
}

// A Sequential states the shape between two layers, but not the type.
DType LikelyTypeFrom(const Value& value) {
  const Node& node = *value.producer();
  const auto* mode = node.attributes.GetIf<std::string>("output_mode");
  return mode != nullptr && *mode == "int" ? DType::kInt64 : DType::kFloat32;
}

class GraphMaker {
 public:
  GraphMaker(const GraphOptions& options, KerasModel& model)
      : options_(options),
        model_(model),
        nodes_(*model.graph, model.version),
        masks_(nodes_, options.version_is_guess && model.version.IsAtLeast(3)) {}

  void Make(const Layer& tree) {
    CostOf(tree);
    Signature signature = {.is_implicit = true};
    Flows inputs;
    for (const Layer& input : InputLayersOf(tree, model_.version)) {
      Value* value = AddPlaceholder(input);
      inputs.push_back({value});
      signature.inputs.push_back({input.name, value->name, value->type, input.name});
    }
    if (!inputs.empty() && inputs[0].value->has_rank() && inputs[0].value->rank() > 0)
      batch_ = inputs[0].value->dim(0);
    const Flows outputs = RunModel(tree, inputs, {}, 1);
    std::map<std::string, int> repeats;
    NamePool keys;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string& layer = tree.kind == Layer::Kind::kSequential
                                     ? tree.inner.back().name
                                     : tree.inner[GraphOf(tree).outputs[i].layer].name;
      std::string key = layer;
      while (keys.Has(key)) key = absl::StrCat(layer, "_", ++repeats[layer]);
      signature.outputs.push_back({keys.Take(key), outputs[i].value->name, {}, key});
    }
    model_.signatures = {std::move(signature)};
  }

 private:
  const StoredGraph& GraphOf(const Layer& model) {
    const auto found = graphs_.find(&model);
    if (found != graphs_.end()) return found->second;
    return graphs_[&model] = ReadStoredGraph(model, model_.version);
  }

  // Models that call each other twice double at each level, so this comes before any node is made.
  int64_t CostOf(const Layer& layer) {
    int64_t cost = 1 + std::ssize(DumpPythonJson(layer.config)) / kBytesPerLayerCall;
    const auto add = [&](int64_t more) {
      cost += more;
      if (cost > kMostLayerCalls)
        FailUnsupported("it has more than ", kMostLayerCalls, " calls of layers");
    };
    const auto inner_cost = [&](const Layer& inner) {
      if (!costs_.contains(&inner)) costs_.emplace(&inner, CostOf(inner));
      return costs_.at(&inner);
    };
    if (layer.kind == Layer::Kind::kFunctional) {
      for (const CallOutput& ref : GraphOf(layer).order) add(inner_cost(layer.inner[ref.layer]));
      for (const Layer& inner : layer.inner)
        add(std::ssize(DumpPythonJson(inner.calls)) / kBytesPerLayerCall);
    } else {
      for (const Layer& inner : layer.inner) add(inner_cost(inner));
    }
    return cost;
  }

  Value* AddPlaceholder(const Layer& input) {
    Node& node = *nodes_.Bare("Placeholder", input.name, {});
    node.output()->type = TypeOfInput(input);
    for (const char* kind : {"ragged", "sparse"}) {
      if (MemberOrNull(input.config, kind) == true)
        node.defect = Error(
            ErrorKind::kUnsupported,
            absl::StrCat("it is ", kind, "; to feed a dense tensor, give its shape in --inputs"));
    }
    return node.output();
  }

  Flows RunModel(const Layer& model, Flows flows, const Site& site, int64_t output_count) {
    if (model.kind == Layer::Kind::kFunctional) return RunFunctional(model, flows, site);
    for (const Layer& layer : model.inner) {
      if (layer.op == "InputLayer") continue;
      if (layer.built_shape)
        model_.stated_types.try_emplace(flows[0].value,
                                        Type{LikelyTypeFrom(*flows[0].value), layer.built_shape});
      flows = Call(layer, CallArguments::On(flows), site.Inner(layer),
                   &layer == &model.inner.back() ? output_count : 1);
    }
    return flows;
  }

  Flows RunFunctional(const Layer& model, const Flows& inputs, const Site& site) {
    const StoredGraph& graph = GraphOf(model);
    absl::flat_hash_map<std::pair<int64_t, int64_t>, Flows> results;
    for (size_t i = 0; i < inputs.size(); ++i) results[{graph.inputs[i].layer, 0}] = {inputs[i]};
    const auto result = [&](const CallOutput& ref) {
      const Flows& flows = results[{ref.layer, ref.call}];
      if (ref.output >= std::ssize(flows))
        FailInvalid(model.name, " reads an output that ", model.inner[ref.layer].name,
                    " does not have");
      if (ref.stated.shape) model_.stated_types[flows[ref.output].value] = ref.stated;
      Flow flow = masks_.Current(flows[ref.output]);
      if (ref.stated.dtype != DType::kUnknown) flow.stated_dtype = ref.stated.dtype;
      return flow;
    };
    for (const CallOutput& ref : graph.order) {
      const Layer& layer = model.inner[ref.layer];
      if (layer.op == "InputLayer") continue;
      const StoredCall& stored = graph.calls[ref.layer][ref.call];
      const Site inner = site.Inner(layer, ref.call);
      CallArguments call = {stored.args, stored.kwargs};
      for (const auto& operand : stored.operands) {
        const Tensor* array = std::get_if<Tensor>(&operand);
        call.operands.push_back(array != nullptr
                                    ? Flow{nodes_.Constant(inner.name + "/constant", *array)}
                                    : result(std::get<CallOutput>(operand)));
      }
      Flows flows = Call(layer, call, inner, stored.output_count);
      results[{ref.layer, ref.call}] = std::move(flows);
    }
    Flows outputs;
    for (const CallOutput& ref : graph.outputs) outputs.push_back(result(ref));
    return outputs;
  }

  Flows Call(const Layer& layer, const CallArguments& call, Site site, int64_t output_count) {
    // From 3.0 to 3.15, the model's own `training` overrides that of its layers.
    if (const KerasJson& training = MemberOrNull(call.kwargs, "training");
        training.is_boolean() && !layer.is_function() &&
        (!model_.version.IsAtLeast(3) || model_.version.IsAtLeast(3, 16)))
      site.is_training = training == true && !options_.inference_mode;
    Flows flows = layer.defect || layer.kind == Layer::Kind::kPlain
                      ? CallPlain(layer, call, site, output_count)
                  : layer.is_model() ? CallModel(layer, call, site, output_count)
                                     : CallWrapper(layer, call, site, output_count);
    for (int64_t i = 0; i < std::ssize(flows) && !site.is_in_wrapper; ++i)
      model_.results.try_emplace(flows[i].value, LayerResult{site.path, i});
    return flows;
  }

  Flows CallPlain(const Layer& layer, const CallArguments& call, const Site& site,
                  int64_t output_count) {
    Findings problem = {layer.defect};
    CallArguments masked = call;
    KerasJson settings = SettingsOf(layer);
    RecordingDefect(problem, [&] { masks_.PassMasksTo(layer, masked); });
    if (site.is_training && ActsOtherwiseInTraining(layer) && !problem.defect)
      problem.defect = Error(ErrorKind::kUnsupported,
                             "the model calls it with training=True; to convert it as without "
                             "that, use --inference-mode");
    output_count = std::max(output_count, OutputCountOf(layer));
    Values states;
    RecordingDefect(problem,
                    [&] { states = AddStateInputs(layer, site.name, batch_, nodes_, masked); });
    if (!states.empty() && !stateful_.insert(&layer).second && !problem.defect)
      problem.defect =
          Error(ErrorKind::kUnsupported, "it is stateful, and is called more than once");
    if (!states.empty()) settings["return_state"] = true;

    const auto& [weights, roles] = WeightsOf(layer, site);
    Node& node = *nodes_.Call(layer.op, site.name, std::move(settings), masked,
                              std::max(output_count, 1 + std::ssize(states)), weights, roles);
    node.defect = problem.defect;
    for (int64_t i = 0; i < std::ssize(states); ++i)
      model_.states.push_back({states[i]->producer()->name, states[i], node.output(1 + i)});
    Flows flows = {masks_.MaskAfter(layer, node.name, call)};
    masks_.NoteRemovedMasks(layer, call);
    flows.resize(output_count);
    for (int64_t i = 0; i < output_count; ++i) flows[i].value = node.output(i);
    return flows;
  }

  const std::pair<Values, std::vector<std::string>>& WeightsOf(const Layer& layer,
                                                               const Site& site) {
    const auto [entry, is_new] = weights_.try_emplace(&layer);
    auto& [values, roles] = entry->second;
    for (size_t i = 0; is_new && i < layer.weights.size(); ++i) {
      const StoredWeight& weight = layer.weights[i];
      values.push_back(nodes_.Constant(absl::StrCat(site.name, "/", weight.name), weight.value));
      roles.push_back(weight.name);
    }
    return entry->second;
  }

  Flows CallModel(const Layer& model, const CallArguments& call, const Site& site,
                  int64_t output_count) {
    const auto [entry, is_new] = inputs_.try_emplace(&model);
    const bool has_inputs = model.kind == Layer::Kind::kFunctional ||
                            (!model.inner.empty() && model.inner[0].op == "InputLayer");
    if (is_new && has_inputs) entry->second = InputLayersOf(model, model_.version);
    const std::vector<Layer>& inputs = entry->second;
    Flows flows = has_inputs ? ArgumentsFor(model, inputs, call) : call.FirstArgument();
    const Flows given = call.FlowsIn(MemberOrNull(call.kwargs, "mask"));
    for (size_t i = 0; i < std::min(flows.size(), given.size()); ++i) {
      if (given[i].value != nullptr) flows[i] = {flows[i].value, given[i].value};
    }
    if (flows.empty() || std::ranges::count(flows, nullptr, &Flow::value) > 0)
      FailUnsupported("the inner model ", site.name, " is called without one of its inputs");
    if (has_inputs && inputs.size() != flows.size())
      FailInvalid(site.name, " has ", inputs.size(), " inputs, but is called with ", flows.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Type type = TypeOfInput(inputs[i]);
      KerasJson settings = {{"dtype", NameOf(type.dtype)}};
      if (type.shape) settings["rank"] = type.shape->size();
      flows[i] = flows[i].As(
          nodes_.Step("InputLayer", site.Inner(inputs[i]).name, {flows[i].value}, settings));
    }
    flows = RunModel(model, flows, site, output_count);
    const Node& results = *nodes_.Call(kModelResults, site.name, {{"autocast", false}},
                                       CallArguments::On(flows), std::ssize(flows));
    for (int64_t i = 0; i < std::ssize(flows); ++i) flows[i] = flows[i].As(results.output(i));
    return flows;
  }

  Flows CallWrapper(const Layer& layer, const CallArguments& call, const Site& site,
                    int64_t output_count) {
    if (layer.kind == Layer::Kind::kTimeDistributed)
      return CallForEachStep(layer, call, site, output_count);
    if (layer.kind == Layer::Kind::kBidirectional) return CallBothWays(layer, call, site);
    Flows flows = Call(layer.inner[0], call, site.Wrapped(layer.inner[0]), 1);
    flows[0].value = nodes_.Step(layer.op, site.name, {flows[0].value}, SettingsOf(layer));
    return flows;
  }

  Flows CallForEachStep(const Layer& layer, const CallArguments& call, const Site& site,
                        int64_t output_count) {
    const Flows inputs = call.FirstArgument();
    if (inputs.empty() || std::ranges::count(inputs, nullptr, &Flow::value) > 0)
      FailInvalid(site.name, " has no input");
    const KerasJson policy = {{"dtype", MemberOrNull(layer.config, "dtype")}};
    const Flows given = call.FlowsIn(MemberOrNull(call.kwargs, "mask"));
    Flows steps = inputs;
    if (!given.empty() && given[0].value != nullptr) steps[0] = {steps[0].value, given[0].value};
    for (Flow& flow : steps) {
      flow.value = nodes_.Step(kStepsAsBatch, site.name + "/steps", {flow.value}, policy);
      if (flow.mask != nullptr)
        flow.mask = nodes_.Step(kStepsAsBatch, site.name + "/mask_steps", {flow.mask});
    }
    Flows flows =
        Call(layer.inner[0], CallArguments::On(steps), site.Wrapped(layer.inner[0]), output_count);
    const Flow outer = masks_.MaskAfter(layer, site.name, call);
    for (Flow& flow : flows) {
      const auto unfold = [&](Value* value, const std::string& name) {
        return nodes_.Step(layer.op, name, {value, inputs[0].value}, SettingsOf(layer));
      };
      flow.value = unfold(flow.value, site.name);
      // Keras 2 asks the inner layer for its mask, and else keeps the steps that have any part.
      if (model_.version.IsAtLeast(3)) {
        flow = {flow.value, outer.mask, outer.mask_is_in_doubt};
      } else if (flow.mask != nullptr) {
        flow.mask =
            flow.mask == steps[0].mask ? outer.mask : unfold(flow.mask, site.name + "/mask");
      } else if (outer.mask != nullptr) {
        flow.mask = nodes_.Step(kMaskOfSteps, site.name + "/mask", {outer.mask});
      }
    }
    return flows;
  }

  Flows CallBothWays(const Layer& layer, const CallArguments& call, const Site& site) {
    Findings problem;
    CallArguments masked = call;
    RecordingDefect(problem, [&] { masks_.PassMasksTo(layer, masked); });
    std::array<Flows, 2> results;
    for (const size_t way : {0, 1})
      results[way] =
          Call(layer.inner[way], CallOfDirection(masked, way), site.Wrapped(layer.inner[way]), 1);
    KerasJson settings = SettingsOf(layer);
    for (const char* key : {"return_sequences", "time_major"})
      settings[key] = MemberOrNull(layer.inner[0].config, key);
    const int64_t count = MemberOrNull(layer.config, "merge_mode").is_null() ? 2 : 1;
    Node& node =
        *nodes_.Call(layer.op, site.name, std::move(settings),
                     CallArguments::On({{results[0][0].value}, {results[1][0].value}}), count);
    node.defect = problem.defect;
    Flows flows(count, masks_.MaskAfter(layer, site.name, call));
    for (int64_t i = 0; i < count; ++i) flows[i].value = node.output(i);
    for (const Flows& own : results) flows.insert(flows.end(), own.begin() + 1, own.end());
    return flows;
  }

  const GraphOptions& options_;
  KerasModel& model_;
  NodeMaker nodes_;
  MaskRules masks_;
  Dim batch_;
  absl::node_hash_map<const Layer*, StoredGraph> graphs_;
  absl::node_hash_map<const Layer*, std::vector<Layer>> inputs_;
  absl::flat_hash_map<const Layer*, int64_t> costs_;
  absl::node_hash_map<const Layer*, std::pair<Values, std::vector<std::string>>> weights_;
  std::set<const Layer*> stateful_;
};

}  // namespace

void MakeGraph(const Layer& tree, const GraphOptions& options, KerasModel& model) {
  model.graph = std::make_unique<Graph>(Dialect::kKeras);
  GraphMaker(options, model).Make(tree);
}

}  // namespace tf2onnx
