#include "verify/pairing.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "base/text.h"
#include "interface/tensor_index.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/source_names.h"
#include "tf_ops/variables.h"
#include "verify/frameworks.h"

namespace tf2onnx {
namespace {

using Sizes = std::vector<Declaration::Size>;

bool IsNamed(const Port& port, const std::string& name, bool exactly) {
  if (exactly) return name == port.written_name;
  return name == port.spec.name || name == port.value->name || name + ":0" == port.value->name ||
         name == port.written_name + "_out";
}

// For each declaration its port, or null.
std::vector<const Port*> MatchPorts(const std::vector<Declaration>& declarations,
                                    const std::vector<Port>& ports, const Log& log) {
  std::vector<const Port*> matches(declarations.size());
  const auto match_by = [&](const auto& fits) {
    for (size_t i = 0; i < matches.size(); ++i) {
      for (const Port& port : ports) {
        if (matches[i] == nullptr && std::ranges::count(matches, &port) == 0 &&
            fits(port, declarations[i].name)) {
          matches[i] = &port;
        }
      }
    }
  };
  for (const bool exactly : {true, false})
    match_by([&](const Port& port, const auto& name) { return IsNamed(port, name, exactly); });
  if (declarations.size() != ports.size()) return matches;
  match_by([&](const Port& port, const std::string& name) {
    log.Notice("going by the order, ", name, " is ", port.spec.name);
    return true;
  });
  return matches;
}

// Negative where two fixed sizes differ.
int64_t Likeness(const Sizes& declared, const Dims& dims) {
  int64_t equal = 0;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (declared[i].value < 0 || !dims[i].is_static()) continue;
    if (!dims[i].Is(declared[i].value)) return -1;
    ++equal;
  }
  return equal;
}

void SettleLayout(PairedValue& value, const Shape& source, const Log& log) {
  std::optional<Sizes>& declared = value.declaration.shape;
  if (!declared && source) declared.emplace(source->size());
  if (!declared) return;
  const int64_t rank = std::ssize(*declared);
  Dims dims = source && std::ssize(*source) == rank ? *source : Dims(rank);
  if (rank >= 3) {
    const Dims moved = Pick(dims, ToChannelsFirst(rank));
    const bool looks_moved =
        Likeness(*declared, moved) > std::max<int64_t>(0, Likeness(*declared, dims));
    if (looks_moved && value.port->layout == Layout::kAsInSource)
      log.Notice("going by its shape, ", value.origin.name, " is channels-first");
    if (looks_moved || value.port->layout == Layout::kChannelsFirst) {
      value.origin.permutation = ToChannelsFirst(rank);
      dims = moved;
    }
  }
  for (int64_t axis = 0; axis < rank; ++axis) {
    Declaration::Size& size = (*declared)[axis];
    if (size.value < 0 && dims[axis].is_static()) size = {dims[axis].value(), ""};
  }
}

bool ComputesNothing(const Node& node) { return IsOneOf(node.op, {"Identity", "NoOp"}); }

class Pairer {
 public:
  Pairer(const Outline& onnx, const Reference& reference, const Log& log)
      : onnx_(onnx),
        reference_(reference),
        log_(log),
        index_(*reference.model->graph),
        added_ending_(reference.framework->has_plain_names ? ":0" : "") {
    for (const Node* node : reference.interface.NeededNodes()) {
      if (!ComputesNothing(*node)) nodes_.emplace(node->name, node);
    }
  }

  void PairPorts(std::vector<PairedValue>& values, bool are_inputs) const {
    const Interface& interface = reference_.interface;
    const std::vector<Port>& ports = are_inputs ? interface.inputs : interface.outputs;
    const auto matches = MatchPorts(are_inputs ? onnx_.inputs : onnx_.outputs, ports, log_);
    const ValueSet needed = interface.NeededValues();
    const auto is_missed = [&](const Port& port) {
      return needed.contains(port.value) && std::ranges::count(matches, &port) == 0;
    };
    if (std::ranges::count(matches, nullptr) > 0 || std::ranges::any_of(ports, is_missed))
      FailToPair(values, ports, are_inputs ? "inputs" : "outputs");
    for (size_t i = 0; i < values.size(); ++i) {
      values[i].port = matches[i];
      SetTensor(values[i], *matches[i]->value);
      const auto type = reference_.lowered.types.find(matches[i]->value);
      const bool is_known = type != reference_.lowered.types.end();
      SettleLayout(values[i], is_known ? LoweredType(type->second).shape : Shape(), log_);
    }
  }

  void PairResult(PairedValue& value) const {
    const std::optional<SourceTensor> named = ParseSourceName(value.origin.name);
    const Value* tensor =
        named ? index_.Find(absl::StripSuffix(named->name, added_ending_)) : nullptr;
    const auto type = reference_.lowered.types.find(tensor);
    // A list's name stays with the tensor that stands in for the list.
    if (type == reference_.lowered.types.end() || type->second.list ||
        !ExistsInOnnx(StorageType(tensor->dtype()))) {
      if (const Node* node = OriginOf(value.origin.onnx_node))
        value.origin.source_node = node->name;
      return;
    }
    value.origin.permutation = named->permutation;
    SetTensor(value, *tensor);
  }

 private:
  // An ONNX node is called "source" or "source/Op".
  const Node* OriginOf(std::string_view onnx_node) const {
    for (const std::string_view name : {onnx_node, onnx_node.substr(0, onnx_node.rfind('/'))}) {
      if (const auto found = nodes_.find(name); found != nodes_.end()) return found->second;
    }
    return nullptr;
  }

  void SetTensor(PairedValue& value, const Value& tensor) const {
    const Node* node = OriginOf(value.origin.onnx_node);
    if (node == nullptr) node = Above(&tensor, {"Identity"})->producer();
    if (value.origin.onnx_node.empty()) node = tensor.producer();
    value.tensor = &tensor;
    value.origin.source_tensor = tensor.name;
    value.origin.source_node = node->name;
    value.source_op = node->op;
  }

  [[noreturn]] void FailToPair(const std::vector<PairedValue>& values,
                               const std::vector<Port>& ports, std::string_view what) const {
    std::vector<std::string> names;
    names.reserve(values.size());
    for (const PairedValue& value : values) names.push_back(value.origin.name);
    FailUsage("the ", what, " of ", onnx_.path, " (", ListOf(names), ") don't fit those of ",
              reference_.model->path, " (", ListOf(NamesOf(ports)), "); give the flags that ",
              "'convert' got, such as --", what, ", --constant or --signature_def");
  }

  const Outline& onnx_;
  const Reference& reference_;
  const Log& log_;
  TensorIndex index_;
  // What the ONNX model has behind the name of each source tensor.
  std::string_view added_ending_;
  absl::flat_hash_map<std::string_view, const Node*> nodes_;
};

}  // namespace

Pairing Pair(const Outline& onnx, const Reference* reference, const Log& log) {
  Pairing pairing;
  absl::flat_hash_map<std::string_view, size_t> positions;
  for (const auto& [name, node, op, precision, depth] : onnx.results) {
    positions[name] = pairing.results.size();
    pairing.results.push_back({.origin = {name, node, op}, .precision = precision, .depth = depth});
  }
  const auto port = [&](const Declaration& declaration) {
    const auto made = positions.find(declaration.name);
    PairedValue value = made != positions.end() ? pairing.results[made->second]
                                                : PairedValue{.origin = {declaration.name}};
    value.declaration = declaration;
    return value;
  };
  std::ranges::transform(onnx.inputs, std::back_inserter(pairing.inputs), port);
  std::ranges::transform(onnx.outputs, std::back_inserter(pairing.outputs), port);
  if (reference == nullptr) return pairing;

  const Pairer pairer(onnx, *reference, log);
  pairer.PairPorts(pairing.inputs, true);
  pairer.PairPorts(pairing.outputs, false);
  for (PairedValue& result : pairing.results) pairer.PairResult(result);
  for (const PairedValue& output : pairing.outputs) {
    const auto made = positions.find(output.origin.name);
    if (made != positions.end()) pairing.results[made->second] = output;
  }
  return pairing;
}

std::vector<std::string> NodesLeadingTo(const Value& tensor, ValueSet known,
                                        const Interface& interface) {
  const NodeSet varying = Downstream(interface.InputValues());
  known.merge(interface.Cut());
  std::vector<std::string> names;
  for (const Node* node : Upstream({tensor.producer()}, Edges::kData, known)) {
    if (varying.contains(node) && !ComputesNothing(*node)) names.push_back(node->name);
  }
  return names;
}

}  // namespace tf2onnx
