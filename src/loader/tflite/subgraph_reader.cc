#include "loader/tflite/subgraph_reader.h"

#include <algorithm>
#include <list>

#include "ir/match.h"
#include "loader/defects.h"
#include "loader/tflite/call_costs.h"
#include "loader/tflite/operator_options.h"
#include "loader/tflite/subgraph_values.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {
namespace {

bool OverwritesVariables(std::string_view op) {
  return op.ends_with("LSTM") || op.ends_with("RNN") || op == "SVDF";
}

// Flex operators do the same with tables of the types that the builtin ones lack.
std::string BuiltinTwinOf(const std::string& op) {
  if (op == "FlexHashTableV2") return "HASHTABLE";
  if (op == "FlexLookupTableFindV2") return "HASHTABLE_FIND";
  return IsOneOf(op, {"FlexInitializeTableV2", "FlexLookupTableImportV2"}) ? "HASHTABLE_IMPORT"
                                                                           : op;
}

Slot TableSlot(const Node& node) {
  if (const auto* id = node.attributes.GetIf<int64_t>("table_id"))
    return {Slot::Kind::kTableKeys, absl::StrCat("table_", *id)};
  const auto name = node.attributes.GetOr<std::string>("shared_name", "");
  // A table that shares no name is the node's own.
  if (name.empty()) return {.kind = Slot::Kind::kTableKeys, .name = node.name, .index = -1};
  return {Slot::Kind::kTableKeys, name, node.attributes.GetOr<std::string>("container", "")};
}

Slot ValuesOf(Slot table) {
  table.kind = Slot::Kind::kTableValues;
  return table;
}

// In older files, a scalar looks like a tensor of unknown rank.
bool StatesRanks(const tflite::SubGraph& subgraph) {
  const auto tensors = TablesOf(subgraph.tensors());
  return std::ranges::any_of(tensors, &tflite::Tensor::has_rank) &&
         std::ranges::all_of(tensors, [](const tflite::Tensor* tensor) {
           return tensor->has_rank() || CountOf(tensor->shape()) == 0;
         });
}

Value* AddOutputLike(Node& node, const Value& like) {
  Value* output = node.AddOutput(like.type);
  output->quantization = like.quantization;
  return output;
}

// Reads the operators of one copy of a subgraph.
class SubgraphReader {
 public:
  SubgraphReader(TfliteReading& reading, int64_t subgraph, Graph& graph, StateFlow& state)
      : values(reading, subgraph, graph, state), reading_(reading), graph_(graph), state_(state) {}

  void ReadOperators() {
    for (const tflite::Operator* op : TablesOf(values.subgraph().operators())) ReadOperator(*op);
  }

  SubgraphValues values;

 private:
  // Hybrid kernels take float data and integer weights. Old files store their int8 weights as
  // uint8.
  bool IsHybrid(std::string_view op, const Ints& inputs, const Ints& outputs) const {
    const Ints& data = op == "EMBEDDING_LOOKUP" ? outputs : inputs;
    return (OverwritesVariables(op) ||
            IsOneOf(op, {"CONV_2D", "DEPTHWISE_CONV_2D", "EMBEDDING_LOOKUP", "FULLY_CONNECTED"})) &&
           !data.empty() && data[0] >= 0 &&
           values.tensor(data[0]).type() == tflite::TensorType::FLOAT32;
  }

  void ReadOperator(const tflite::Operator& op) {
    const tflite::OperatorCode& code =
        *reading_.file.model().operator_codes()->Get(op.opcode_index());
    const std::string kind = OpNameOf(code);
    if (kind == "CALL_ONCE") return RunOnce(op);
    const Ints inputs = IntsOf(op.inputs());
    const Ints outputs = IntsOf(op.outputs());
    if (kind == "DEQUANTIZE" && inputs.size() == 1 && outputs.size() == 1 &&
        values.GiveFirstValue(outputs[0], inputs[0])) {
      return;
    }
    const bool is_hybrid = IsHybrid(kind, inputs, outputs);
    Values operands;
    for (const int64_t index : inputs)
      operands.push_back(index == -1 || (IsCustom(code) && values.IsScratch(index)) ? nullptr
                         : is_hybrid ? values.GetAsSigned(index)
                                     : values.Get(index));

    // An operator has no name, so it goes by that of its first output.
    Node& node = *graph_.AddNode(kind, "", operands);
    for (const int64_t index : outputs) values.AddOutput(node, index);
    node.name = outputs.empty() ? reading_.names.Take(kind) : node.output()->name;
    const std::string_view custom_options = reading_.file.CustomOptions(op);
    RecordingDefect(node, [&] {
      ReadBuiltinOptions(op, node.attributes);
      if (IsCustom(code)) ReadCustomOptions(custom_options, reading_.budget, node);
      if (kind.ends_with("LSTM") && !is_hybrid) ReadIntermediates(op, node);
    });
    node.attributes.Set(kOperatorVersion, int64_t{code.version()});
    if (kind == "DEQUANTIZE" && (reading_.dequantize || state_.is_initializing()))
      node.attributes.Set(kExpandsWeights, true);

    if (IsOneOf(kind, {"IF", "WHILE", "STABLEHLO_COMPOSITE"})) return AddRegions(op, node);
    if (OverwritesVariables(kind) || IsCustom(code)) AddOverwrites(inputs, node);
    // A table that can change is not followed, so its operators stay as they are.
    if (operands.empty() || state_.handles.contains(operands[0])) node.op = BuiltinTwinOf(kind);
    FollowResources(node);
  }

  void ReadIntermediates(const tflite::Operator& op, Node& lstm) const {
    const Ints indices = IntsOf(op.intermediates());
    if (indices.empty() || lstm.optional_input(0) == nullptr || !lstm.input(0)->quantization)
      return;
    if (indices.size() != 5)
      FailUnsupported("the kernel that rounds its gates to 8 bits is not supported");
    const auto hidden =
        reading_.tensors.QuantizationOf(values.subgraph(), values.tensor(indices.back()));
    if (hidden == nullptr || !hidden->is_for_whole_tensor())
      FailInvalid("its hidden values need one scale");
    lstm.attributes.Set(kHiddenLevels,
                        std::vector{static_cast<float>(hidden->scale.ToDoubles()[0]),
                                    static_cast<float>(hidden->zero.ToDoubles()[0])});
  }

  void RunOnce(const tflite::Operator& op) {
    if (op.builtin_options_as_CallOnceOptions() == nullptr)
      FailInvalid("a CALL_ONCE names no subgraph");
    const int64_t initializer = CalledSubgraphs(op)[0].second;
    if (!reading_.initializers.insert(initializer).second) return;
    state_.BeginInitializing();
    SubgraphReader(reading_, initializer, graph_, state_).ReadOperators();
    state_.EndInitializing();
  }

  void AddOverwrites(const Ints& inputs, Node& node) {
    Ints positions;
    for (int64_t i = 0; i < std::ssize(inputs); ++i) {
      if (inputs[i] == -1 || !values.tensor(inputs[i]).is_variable()) continue;
      positions.push_back(i);
      values.AddOverwrite(node, inputs[i]);
    }
    node.attributes.Set(kOverwrittenInputs, positions);
  }

  // A write that can't be followed fails the whole model, as any later read might miss it.
  Slot Resolve(const Node& node, Slot::Kind kind) const {
    const auto found = state_.handles.find(node.input(0));
    if (found == state_.handles.end() || found->second.kind != kind)
      FailUnsupported("can't tell which variable or table the ", node.op, " ", node.name, " uses",
                      kTrySource);
    return found->second;
  }

  // Replaces a handle with the present value of its variable or table.
  void FollowResources(Node& node) {
    using enum Slot::Kind;
    if (node.op == "VAR_HANDLE") {
      state_.handles[node.output()] = {kVariable, node.attributes.Get<std::string>("shared_name"),
                                       node.attributes.Get<std::string>("container")};
    } else if (node.op == "HASHTABLE") {
      state_.handles[node.output()] = TableSlot(node);
    } else if (node.op == "READ_VARIABLE") {
      RecordingDefect(
          node, [&] { node.SetInputs({state_.Read(Resolve(node, kVariable), *node.output())}); });
    } else if (node.op == "ASSIGN_VARIABLE") {
      state_.Write(Resolve(node, kVariable), AddOutputLike(node, *node.input(1)));
      node.SetInputs({node.input(1)});
    } else if (node.op.starts_with("HASHTABLE_") && node.op != "HASHTABLE_LOOKUP") {
      FollowTable(node, Resolve(node, kTableKeys));
    } else {
      AddUnknownWrites(node);
    }
  }

  void FollowTable(Node& node, const Slot& table) {
    Values inputs(node.inputs().begin() + 1, node.inputs().end());
    if (node.op == "HASHTABLE_IMPORT") {
      // Only the first import counts.
      if (state_.IsFilled(table)) return;
      state_.Write(table, AddOutputLike(node, *node.input(1)));
      state_.Write(ValuesOf(table), AddOutputLike(node, *node.input(2)));
    } else {
      const Value unknown({}, nullptr, 0);
      inputs.insert(inputs.begin(),
                    {state_.Read(table, unknown), state_.Read(ValuesOf(table), unknown)});
    }
    node.SetInputs(inputs);
  }

  // Any other operator that is given a handle may change what it refers to.
  void AddUnknownWrites(Node& node) {
    for (const Value* input : node.inputs()) {
      const auto found = state_.handles.find(input);
      if (found == state_.handles.end()) continue;
      node.defect = Error(ErrorKind::kUnsupported,
                          "it uses a variable or a table, which only builtin operators may");
      state_.Write(found->second, node.AddOutput({}));
    }
  }

  struct Called {
    Called(TfliteReading& reading, int64_t subgraph, StateFlow& outer, std::vector<Slot>& passed)
        : state(*graph, outer, passed),
          reader(std::make_unique<SubgraphReader>(reading, subgraph, *graph, state)) {}

    std::shared_ptr<Graph> graph = std::make_shared<Graph>(Dialect::kTflite);
    StateFlow state;
    std::unique_ptr<SubgraphReader> reader;
  };

  void ReadRegion(const Values& arguments, Called& called) const {
    SubgraphValues& inside = called.reader->values;
    const Ints inputs = IntsOf(inside.subgraph().inputs());
    if (inputs.size() != arguments.size())
      FailInvalid("a subgraph with ", inputs.size(), " inputs is given ", arguments.size());
    Values added;
    for (const int64_t index : inputs) added.push_back(inside.AddRegionInput(index));
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (const auto handle = state_.handles.find(arguments[i]); handle != state_.handles.end())
        called.state.handles[added[i]] = handle->second;
    }
    called.reader->ReadOperators();
    for (const int64_t index : IntsOf(inside.subgraph().outputs()))
      called.graph->AddOutput("", inside.Get(index));
  }

  void AddRegions(const tflite::Operator& op, Node& node) {
    const auto subgraphs = CalledSubgraphs(op);
    const Values arguments(node.inputs().begin() + (node.op == "IF" && !node.inputs().empty()),
                           node.inputs().end());
    std::vector<Slot> passed;
    std::list<Called> regions;
    for (const auto& [name, subgraph] : subgraphs) {
      Called& called = regions.emplace_back(reading_, subgraph, state_, passed);
      ReadRegion(arguments, called);
      node.attributes.Set(name, Region{called.graph, static_cast<int>(regions.size()) - 1});
    }
    if (node.op == "WHILE" && !regions.empty()) ForwardHandles(*regions.back().graph, node);
    PassState(passed, regions, node);
  }

  // A handle that a loop gives back still refers to the same thing.
  void ForwardHandles(const Graph& body, const Node& loop) {
    const Values inputs = body.inputs();
    for (size_t i = 0; i < loop.inputs().size(); ++i) {
      const auto handle = state_.handles.find(loop.inputs()[i]);
      if (handle == state_.handles.end()) continue;
      if (i >= body.outputs().size() || body.outputs()[i] != inputs[i])
        FailUnsupported("the loop ", loop.name, " changes which variable or table it uses",
                        kTrySource);
      const Slot slot = handle->second;
      state_.handles[loop.output(i)] = slot;
    }
  }

  // All regions take and give the state that any of them uses.
  void PassState(const std::vector<Slot>& passed, std::list<Called>& regions, Node& node) {
    std::vector<Values> lasts;
    for (Called& called : regions) lasts.push_back(called.state.FinishRegion());
    const Value unknown({}, nullptr, 0);
    for (size_t i = 0; i < passed.size(); ++i) {
      node.AddInput(state_.Read(passed[i], unknown));
      bool is_written = false;
      auto last = lasts.begin();
      for (const Called& called : regions) {
        Value* value = (*last++)[i];
        is_written = is_written || value->producer() != nullptr ||
                     value->index() != called.graph->own_input_count() - std::ssize(passed) +
                                           static_cast<int64_t>(i);
        called.graph->AddOutput("", value);
      }
      Value* output = AddOutputLike(node, *node.inputs().back());
      if (is_written) state_.Write(passed[i], output);
    }
  }

  TfliteReading& reading_;
  Graph& graph_;
  StateFlow& state_;
};

}  // namespace

SubgraphPorts ReadMainSubgraph(const TfliteFile& file, bool dequantize,
                               const tflite::SignatureDef* signature, TfliteModel& model) {
  RequireAffordableCalls(file, model.subgraph);
  model.graph = std::make_unique<Graph>(Dialect::kTflite);
  TfliteReading reading = {file, dequantize};
  StateFlow state(*model.graph);
  SubgraphReader reader(reading, model.subgraph, *model.graph, state);
  const tflite::SubGraph& subgraph = reader.values.subgraph();
  const bool states_ranks = StatesRanks(subgraph);
  SubgraphPorts ports;
  // An operator may overwrite an input's tensor, so these are noted first.
  absl::flat_hash_map<int64_t, Value*> fed;
  for (const int64_t index : IntsOf(subgraph.inputs())) {
    if (fed.contains(index)) continue;
    Node& node = *model.graph->AddNode("Placeholder", "", {});
    Value* input = fed[index] = reader.values.AddOutput(node, index);
    node.name = input->name;
    if (!input->has_rank() && !states_ranks) input->type.shape.emplace();
    ports.inputs.push_back(input);
  }
  reader.ReadOperators();
  for (const int64_t index : IntsOf(subgraph.outputs()))
    ports.outputs.push_back(reader.values.Get(index));
  if (signature != nullptr) {
    for (const tflite::TensorMap* map : TablesOf(signature->inputs())) {
      if (!fed.contains(map->tensor_index()))
        FailInvalid("the signature's ", TextOf(map->name()), " is no input of its subgraph");
      ports.signature_inputs.push_back(fed[map->tensor_index()]);
    }
    for (const tflite::TensorMap* map : TablesOf(signature->outputs()))
      ports.signature_outputs.push_back(reader.values.Get(map->tensor_index()));
  }
  model.variables = state.Variables(model.subgraph);
  model.tensor_indices = std::move(reader.values.indices);
  return ports;
}

}  // namespace tf2onnx
