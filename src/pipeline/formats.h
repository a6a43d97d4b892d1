#pragma once

#include <functional>
#include <span>

#include "base/atomic_file.h"
#include "emitter/emitter.h"
#include "handlers/registry.h"
#include "interface/select_interface.h"
#include "loader/loader.h"
#include "pipeline/translation.h"
#include "tf2onnx/freeze.h"
#include "tf2onnx/inspect.h"

namespace tf2onnx {

// Sees the graph as the file has it, and then each further graph of the model that is used.
using GraphObserver = std::function<void(const Graph&)>;

// What a message that says how to get around some problems starts from.
struct Refusal {
  const Interface& interface;
  const Problems& problems;
  const FixedFlags& flags;
};

// One format that is read: its loader, what has to happen before lowering, and what it can become.
struct InputFormat {
  const Loader* loader;
  // The flag that names such a model whatever its content, if the format has one to itself.
  std::string Source::* named_by = nullptr;
  // Fails on flags that the format does not have.
  LoadRequest (*request_for)(const Source&);
  // Makes the nodes that users can name, as by inlining calls.
  void (*expand)(SourceModel&, const Source&, const Log&, const GraphObserver&);
  // Chooses the part that the flags ask for, and readies it for lowering. There may be no outputs.
  Interface (*prepare)(SourceModel&, const Source&, const InterfaceRequest&, const Log&);
  // `inspect` tries the first.
  std::span<const Emitter* const> emitters;

  // As in "can't be converted".
  const char* verb;
  // The lines that follow a list of unsupported ops.
  std::string (*advise)(const Refusal&);
  // For `inspect`: counts one graph; adds what only this format has; gives a command that works.
  void (*count)(const Graph&, Inspection&);
  void (*describe)(SourceModel&, const Source&, Inspection&) = nullptr;
  std::string (*command_for)(const Source&, const SourceModel&, const Inspection&, const Refusal&);
  // For --output_frozen_graph. The caller commits the file.
  FrozenGraph (*freeze)(const SourceModel&, const Interface&, AtomicFile&) = nullptr;
  // Takes the place of `loader` and `request_for`, in a row that is made for one model.
  const std::function<std::unique_ptr<SourceModel>()>* load_instead = nullptr;
};

extern const InputFormat kKerasInput;
extern const InputFormat kOnnxInput;
extern const InputFormat kTensorFlowInput;
extern const InputFormat kTfjsInput;
extern const InputFormat kTfjsLayersInput;
extern const InputFormat kTfliteInput;

// The format of the source's model, among those that can reach `emitter`, if one is given.
const InputFormat& FormatOf(const Source& source, const Emitter* emitter = nullptr);

// All that the source names as a model, apart from a checkpoint.
std::vector<std::string> ModelPathsOf(const Source& source);
// Fails unless there is just one.
std::string ModelPathOf(const Source& source);

// Fails on each flag that only some formats have, unless it is `allowed`. `kind` is as in "a TFLite
// model".
void RequireOnlyFlags(const Source& source, std::string_view kind,
                      std::initializer_list<std::string_view> allowed);

void RequireFreezable(const InputFormat& format);

// The handlers of all dialects.
const Registry& BuiltInHandlers();

}  // namespace tf2onnx
