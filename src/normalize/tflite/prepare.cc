#include "normalize/tflite/prepare.h"

#include "base/json.h"
#include "base/text.h"
#include "interface/state_ports.h"

namespace tf2onnx {
namespace {

// So that a variable that grows can be fed back.
void FreeChangingSizes(const TfliteVariable& variable) {
  Shape& first = variable.first->type.shape;
  const Shape& last = variable.last->type.shape;
  if (!first || !last || first->size() != last->size()) return;
  for (size_t axis = 0; axis < first->size(); ++axis) {
    Dim& size = (*first)[axis];
    if ((*last)[axis].is_static() && !size.SameAs((*last)[axis])) size = Dim();
  }
}

// A variable is state if its earlier value matters, and a run changes it or nothing gives it one.
void ExposeVariables(const TfliteModel& model, ExposedState exposed, Interface& interface) {
  if (exposed == ExposedState::kNone) return;
  std::vector<bool> is_state(model.variables.size());
  Interface reach = interface;
  // Repeat, since one state's next value may depend on another variable, which is then state too.
  for (size_t known = -1; known != reach.outputs.size();) {
    known = reach.outputs.size();
    const ValueSet needed = reach.NeededValues();
    for (size_t i = 0; i < is_state.size(); ++i) {
      const TfliteVariable& variable = model.variables[i];
      const bool may_vary = variable.last != variable.first || !variable.has_first_value();
      if (is_state[i] || !may_vary ||
          (!needed.contains(variable.first) && exposed != ExposedState::kAll))
        continue;
      is_state[i] = true;
      reach.outputs.push_back({{}, variable.last});
    }
  }
  for (size_t i = 0; i < is_state.size(); ++i) {
    const TfliteVariable& variable = model.variables[i];
    if (!is_state[i]) continue;
    FreeChangingSizes(variable);
    AddStatePorts(interface, variable.name.empty() ? "state" : variable.name, variable.first,
                  variable.last);
  }
}

// Whoever feeds or reads integers needs to know what they stand for.
void AddPortMetadata(const TfliteModel& model, const Port& port, Interface& interface) {
  const auto add = [&](const std::string& key, const std::string& text) {
    interface.metadata[absl::StrCat(key, "/", port.written_name)] = text;
  };
  if (const auto notes = model.tensor_notes.find(port.value); notes != model.tensor_notes.end()) {
    for (const auto& [key, text] : notes->second) add(key, text);
  }
  if (const Quantization* quantization = port.value->uniform_levels())
    add("quantization", DumpInOneLine({{"scale", quantization->scale.ToDoubles()[0]},
                                       {"zero_point", quantization->zero.ToInts()[0]}}));
}

}  // namespace

const Signature& ChosenSignature(const TfliteModel& model, const std::optional<std::string>& wanted,
                                 bool names_member) {
  if (model.bundled_models.size() > 1 && !names_member) {
    std::vector<std::string> names = model.bundled_models;
    std::ranges::transform(names, names.begin(), ShellQuoted);
    FailUsage(model.path, " is a bundle of several models; choose one with --bundle-model: ",
              ListOf(names, 50));
  }
  return model.SignatureNamed(wanted);
}

Interface PrepareTflite(TfliteModel& model, const Signature& signature,
                        const NormalizeRequest& request, const Log& log) {
  for (const std::string& warning : model.warnings) log.Warn(warning);
  const FixedInputs fixed = FixInputs(*model.graph, &signature, request.fixed_inputs);
  Interface interface =
      SelectInterface(*model.graph, &signature, fixed, nullptr, request.interface, log);
  if (interface.outputs.empty()) return interface;
  ExposeVariables(model, request.exposed_state, interface);
  ExplainState(interface, log);
  SettleInputs(interface, &signature, request.interface, log);
  interface.metadata = model.notes;
  for (const auto* ports : {&interface.inputs, &interface.outputs}) {
    for (const Port& port : *ports) AddPortMetadata(model, port, interface);
  }
  return interface;
}

}  // namespace tf2onnx
