#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "ir/tensor_spec.h"
#include "ir/traversal.h"

namespace tf2onnx {

// An attribute of an input's node: what the file calls each of its sizes, or "" for none.
inline constexpr const char* kSizeNames = "_size_names";

// Where an image has its channels in the converted model.
enum class Layout : uint8_t { kAsInSource, kChannelsFirst, kChannelsLast };

// A source tensor that is an input or output of the converted model.
struct Port {
  // What the user calls it. Its `sizes` are those that the user gave.
  TensorSpec spec;
  Value* value = nullptr;
  // Its name in the converted model.
  std::string written_name;
  // What a signature says, for where the graph says nothing.
  Shape signature_shape;
  // What an input is if the caller leaves it out.
  std::optional<Tensor> default_value;
  Layout layout = Layout::kAsInSource;
  // An input that nobody asked for, which goes if the outputs turn out not to need it.
  bool is_found = false;
  // A variable that each run leaves for the next.
  bool is_state = false;
  // For an output of state: the node that writes it last, and the outermost call around that node.
  std::string last_write;
  std::string writing_call;

  // The order of the source's axes in the converted model.
  Ints AxesAtRank(int64_t rank) const;
};

// The positions of the input and the output that carry one variable from run to run.
struct StatePorts {
  size_t input;
  size_t output;
};

// The part of a source model that is converted.
struct Interface {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::optional<int64_t> batch;
  // Until the variables are frozen: the calls that an output lies inside. TensorFlow runs a call
  // whole, so its writes count even where the output does not wait for them.
  std::vector<Node*> calls;
  bool ends_inside_call = false;
  // What the converted model says of itself and its ports, by key.
  std::map<std::string, std::string> metadata;

  std::vector<StatePorts> State() const;
  Values InputValues() const;
  Values OutputValues() const;
  // The inputs' tensors, where every walk up the graph stops.
  ValueSet Cut() const;
  bool HasPortNamed(const std::string& written_name) const;
  // The nodes between the inputs and the outputs, sorted.
  std::vector<Node*> NeededNodes(Edges edges = Edges::kData) const;
  // The outputs, and the tensors that those nodes read.
  ValueSet NeededValues() const;
  // The same, for a caller who has the needed nodes already.
  ValueSet ValuesReadBy(const std::vector<Node*>& needed) const;
};

// An input or output as the model declares it.
struct Declaration {
  struct Size {
    int64_t value = -1;
    // For a free size. Sizes that are known to be equal have the same name.
    std::string name;
  };
  std::string name;
  DType dtype = DType::kUnknown;
  std::optional<std::vector<Size>> shape;
};

// A free size gets the name that `symbols` has for it, if any.
Declaration Declare(std::string name, const Type& type, const Symbols* symbols = nullptr);
// Free sizes that the user did not name keep the file's names. `axes` are those of `type`, as
// positions in the source tensor; empty where they are in order.
Declaration Declare(const Port& port, const Type& type, const Symbols& symbols,
                    const Ints& axes = {});

// Ports with the tensors' own names.
std::vector<Port> PortsFor(const Values& values);

// Without the ports that are state.
std::vector<Port> WithoutState(std::vector<Port> ports);

std::vector<std::string> NamesOf(const std::vector<Port>& ports);
std::vector<std::string> NamesOf(const Values& values);

}  // namespace tf2onnx
