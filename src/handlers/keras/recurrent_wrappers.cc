// Cells, and the layers that run or join other recurrent ones.

#include "absl/strings/strip.h"
#include "handlers/keras/families.h"
#include "handlers/keras/layer_call.h"
#include "ir/match.h"
#include "onnx_ops/recurrent.h"

namespace tf2onnx {
namespace {

// Runs cells one after the other over a whole sequence, each as the layer that has such a cell.
class CellStack {
 public:
  // `states` is empty for zeros.
  CellStack(LayerCall& call, Value* mask, Values states)
      : call_(call), mask_(mask), states_(std::move(states)) {}

  // `settings` are those of a layer. The weights' roles start with `prefix`.
  Value* Run(std::string_view cell_class, KerasJson settings, const std::string& prefix, Value* x) {
    if (!IsOneOf(cell_class, {"GRUCell", "LSTMCell", "SimpleRNNCell"}))
      FailUnsupported("its cell is a ", cell_class);
    CallRecord record = {.version = call_.version(), .settings = std::move(settings)};
    record.settings["return_state"] = true;
    Values inputs;
    const auto operand = [&](Value* value) {
      inputs.push_back(value);
      return KerasJson::object({{kInputTag, inputs.size() - 1}});
    };
    record.args.push_back(operand(x));
    if (mask_ != nullptr) record.kwargs["mask"] = operand(mask_);
    const size_t count = cell_class == "LSTMCell" ? 2 : 1;
    for (size_t i = last_states.size(); !states_.empty() && i < last_states.size() + count; ++i) {
      if (i >= states_.size()) FailInvalid("it is given too few states");
      record.kwargs["initial_state"].push_back(operand(states_[i]));
    }
    for (const char* role : {"kernel", "recurrent_kernel", "bias"}) {
      if (!call_.has_weight(prefix + role)) continue;
      inputs.push_back(call_.stored_weight(prefix + role));
      record.weight_roles.emplace_back(role);
    }
    const Values results = call_.node().LowerAs(
        Dialect::kKeras, absl::StripSuffix(cell_class, "Cell"), inputs, ToAttributes(record));
    last_states.insert(last_states.end(), results.begin() + 1, results.end());
    return results[0];
  }

  // All but the last cell give their whole sequence. `common` are further settings for each.
  Value* RunAll(const std::vector<Argument>& cells, const KerasJson& common, Value* x) {
    for (size_t i = 0; i < cells.size(); ++i) {
      KerasJson settings = cells[i].member("config").json();
      settings.update(common);
      if (i + 1 < cells.size()) settings["return_sequences"] = true;
      if (i > 0) settings["go_backwards"] = false;
      x = Run(cells[i].member("class_name").text(), std::move(settings),
              CellPrefix(static_cast<int64_t>(i)), x);
      // From here on, the steps are in the order that they are taken.
      if (i == 0 && mask_ != nullptr && MemberOrNull(common, "go_backwards") == true)
        mask_ = ReverseSteps(call_.builder(), mask_, nullptr,
                             MemberOrNull(common, "time_major") == true ? 0 : 1, 0);
    }
    return x;
  }

  Values last_states;

 private:
  LayerCall& call_;
  Value* mask_;
  Values states_;
};

void AppendTensors(const Argument& nested, Values& tensors) {
  if (nested.is_tensor()) tensors.push_back(nested.tensor());
  if (!nested.is_sequence()) return;
  for (const Argument& item : nested.items()) AppendTensors(item, tensors);
}

Values RnnLayer(LayerCall& call) {
  call.Ignore({kIsStackOfCells, "stateful", "unroll"});
  if (call.setting("num_constants").integer(0) != 0) call.setting("num_constants").Reject("0");
  Values given;
  AppendTensors(call.argument(0, call.is_keras3() ? "sequences" : "inputs"), given);
  AppendTensors(call.argument(1, "initial_state"), given);
  if (given.empty()) FailInvalid("it has no input");
  const Values masks = call.argument(2, "mask").tensors();
  CellStack stack(call, masks.empty() ? nullptr : masks[0], Values(given.begin() + 1, given.end()));
  KerasJson common = KerasJson::object();
  for (const char* key : {"go_backwards", "return_sequences", "time_major", "zero_output_for_mask"})
    common[key] = call.setting(key).json();
  Values results = {stack.RunAll(call.setting("cells").items(), common, given[0])};
  if (call.setting("return_state").flag())
    results.insert(results.end(), stack.last_states.begin(), stack.last_states.end());
  for (Value*& result : results) result = call.Autocast(result);
  return results;
}

// A cell on its own takes one step.
Values CellLayer(LayerCall& call) {
  Builder& b = call.builder();
  Values states;
  AppendTensors(call.argument(1, "states"), states);
  CellStack stack(call, nullptr, states);
  Value* x = b.Unsqueeze(b.Refine(call.input(), Dims(2)), {1});
  Values results = {call.op() == "StackedRNNCells"
                        ? stack.RunAll(call.setting("cells").items(), KerasJson::object(), x)
                        : stack.Run(call.op(), call.TakeSettings(), "", x)};
  results.insert(results.end(), stack.last_states.begin(), stack.last_states.end());
  return results;
}

// The loader has run both directions. The backward one's steps are in the order that it took them.
Values BidirectionalLayer(LayerCall& call) {
  Builder& b = call.builder();
  const Values ways = call.inputs();
  if (ways.size() != 2) FailInvalid("it takes the results of two layers");
  const int64_t time = call.setting("time_major").flag() ? 0 : 1;
  Value* forward = ways[0];
  Value* backward = call.setting("return_sequences").flag()
                        ? ReverseSteps(b, ways[1], nullptr, time, 1 - time)
                        : ways[1];
  if (call.setting("merge_mode").is_none()) return {forward, backward};
  const std::string mode = call.setting("merge_mode").one_of({"concat", "ave", "mul", "sum"});
  if (mode == "concat") return {b.Concat({forward, backward}, NormalizeAxis(-1, forward->rank()))};
  if (mode == "mul") return {b.Mul(forward, backward)};
  return {mode == "sum" ? b.Add(forward, backward) : b.Mul(b.Add(forward, backward), 0.5)};
}

}  // namespace

void RegisterKerasRecurrentWrappers(Registry& registry) {
  AddLayer(registry, "Bidirectional", BidirectionalLayer);
  AddLayer(registry, {"GRUCell", "LSTMCell", "SimpleRNNCell", "StackedRNNCells"}, CellLayer);
  AddLayer(registry, "RNN", RnnLayer);
  registry.Limit("RNN", "only cells of LSTM, GRU and SimpleRNN");
}

}  // namespace tf2onnx
