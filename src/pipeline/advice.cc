#include "pipeline/advice.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "base/text.h"
#include "handlers/extensions.h"
#include "interface/input_types.h"
#include "normalize/state/variable_accesses.h"
#include "pipeline/causes.h"
#include "pipeline/feature_advice.h"
#include "pipeline/partial_model.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

// As `convert` would end. Without --opset it goes on to newer opsets, of which we try only the
// last.
std::optional<Translation> Try(const Interface& interface, const FixedFlags& flags) try {
  const OpsetRange opsets = flags.settings.opsets();
  Translation first = Translate(interface, flags.opset.value_or(opsets.usual), flags.settings);
  if (!AreAboutOpset(first.problems) || flags.opset) return first;
  return Translate(interface, opsets.highest, flags.settings);
} catch (const Error&) {
  return std::nullopt;
}

bool Converts(const Interface& interface, const FixedFlags& flags) {
  const std::optional<Translation> translation = Try(interface, flags);
  return translation && translation->ok();
}

// `flags` have the `added` one already.
std::optional<std::string> WithFittingOpset(const std::string& added, const Interface& interface,
                                            const FixedFlags& flags) {
  const std::optional<Translation> tried = Try(interface, flags);
  if (tried && tried->ok()) return added;
  if (!tried || !flags.opset || !AreAboutOpset(tried->problems)) return std::nullopt;
  const std::optional<Translation> lowest =
      TranslateAtLowest(interface, flags.settings.opsets().lowest, flags.settings);
  if (!lowest) return std::nullopt;
  return absl::StrCat(added, " --opset ", lowest->opset);
}

// Fed from outside, a variable would no longer be what the model's own writes make it.
bool IsPartOfState(const Node* node) { return IsVariable(*node) || IsVariableWrite(*node); }

// Cutting off an invalid node, or a variable without a value, would hide what the user must mend.
bool MayBeCutOff(const Problem& problem) {
  const ErrorKind kind = problem.kind();
  return kind == ErrorKind::kWrongOpset ||
         ((kind == ErrorKind::kUnsupported || kind == ErrorKind::kNotStatic) &&
          !IsPartOfState(problem.source));
}

// Whether a run of the part makes the write that gives this output of state.
bool MakesWrite(const Interface& part, const ValueSet& needed, const Port& next) {
  const auto is_of_call = [&](const Port& output) {
    const std::string& name = output.value->producer()->name;
    return name == next.writing_call || name.starts_with(next.writing_call + "/");
  };
  return (!next.writing_call.empty() && std::ranges::any_of(part.outputs, is_of_call)) ||
         needed.contains(next.value);
}

// The part with the state that `convert` would give it. Nothing if it would read a state that it
// no longer writes, and so start afresh on every run.
std::optional<Interface> WithItsState(const Interface& part, const Interface& whole) {
  Interface result = {WithoutState(part.inputs), part.outputs, part.batch};
  const std::vector<StatePorts> state = whole.State();
  const size_t count = state.size();
  std::vector<bool> is_taken(count);
  const ValueSet needed = count > 0 ? part.NeededValues() : ValueSet();
  // What a state's next value needs can be another state.
  for (size_t known = 0; count > 0 && known != result.outputs.size();) {
    known = result.outputs.size();
    const ValueSet read = result.NeededValues();
    for (size_t i = 0; i < count; ++i) {
      const Port& input = whole.inputs[state[i].input];
      const Port& next = whole.outputs[state[i].output];
      if (is_taken[i] || !read.contains(input.value)) continue;
      if (!MakesWrite(part, needed, next)) return std::nullopt;
      is_taken[i] = true;
      result.inputs.push_back(input);
      result.outputs.push_back(next);
    }
  }
  return result;
}

// ONNX's strings are UTF-8, and Python can't fetch others.
bool EndsInBrokenText(const Interface& part, const Interface& whole) {
  Values texts = part.OutputValues();
  std::erase_if(texts, [&](const Value* output) {
    return output->dtype() != DType::kString ||
           std::ranges::count(whole.outputs, output, &Port::value) > 0;
  });
  return std::ranges::any_of(Upstream(Producers(texts, part.Cut()), Edges::kData, part.Cut()),
                             [](const Node* node) { return SplitsCharacters(*node); });
}

Shape ShapeOf(const Port& input) {
  Symbols scratch;
  if (input.spec.sizes) return input.spec.ResolveShape(scratch);
  const Shape declared = DeclaredShape(*input.value);
  return declared ? declared : input.signature_shape;
}

Interface WithFixedSizes(Interface interface, int64_t size, int64_t rank_if_unknown) {
  for (Port& input : interface.inputs) {
    const Dims dims = ShapeOf(input).value_or(Dims(rank_if_unknown));
    input.spec.sizes.emplace();
    for (const Dim& dim : dims)
      input.spec.sizes->push_back(absl::StrCat(dim.is_static() ? dim.value() : size));
  }
  return interface;
}

bool IsRenamed(const Port& port) {
  return port.written_name != port.spec.name && port.written_name != port.value->name;
}

void AddFlags(std::string_view side, const std::vector<Port>& ports,
              std::vector<std::string>& flags) {
  std::vector<std::string> specs;
  std::vector<std::string> channels_first;
  std::vector<std::string> new_names;
  for (const Port& port : ports) {
    specs.push_back(EscapedForList(port.spec.name));
    if (port.layout == Layout::kChannelsFirst) channels_first.push_back(specs.back());
    if (port.spec.sizes)
      absl::StrAppend(&specs.back(), "[", absl::StrJoin(*port.spec.sizes, ","), "]");
    new_names.push_back(EscapedForList(port.written_name));
  }
  const auto add = [&](const std::string& flag, const std::vector<std::string>& items) {
    if (!items.empty()) flags.push_back(flag + " " + ShellQuoted(absl::StrJoin(items, ",")));
  };
  add(absl::StrCat("--", side), specs);
  add(absl::StrCat("--", side, "-as-nchw"), channels_first);
  if (std::ranges::any_of(ports, IsRenamed)) add(absl::StrCat("--rename-", side), new_names);
}

// Empty unless the outputs need a parser of tf.Examples.
std::string DescribeWayToFeatures(const Interface& interface, const Adviser& adviser) {
  std::string text = DescribeParsedTensors(interface);
  if (text.empty()) return text;
  const std::optional<std::string> flags = adviser.FeedingFeatures();
  if (!flags)
    return text + "\n--features-as-inputs is not enough here; with it, the error says why.";
  if (std::ranges::none_of(interface.inputs, IsRenamed))
    return text + "\nTo make the features the inputs, use " + *flags;
  // The new names would be too few.
  WithFeaturesAsInputs(interface, [&](const Interface& fed) {
    absl::StrAppend(&text,
                    "\nTo make the features the inputs, use these flags in place of yours:", "\n  ",
                    FlagsFor(fed), " ", *flags);
  });
  return text;
}

}  // namespace

Adviser::Adviser(const Interface& interface, FixedFlags flags)
    : interface_(interface), flags_(std::move(flags)) {
  flags_.settings.keep_stages = false;
}

std::vector<Cut> Adviser::CutsAround(NodeSet avoided) const {
  constexpr size_t kMostCuts = 2;
  // A failure can hide others below it.
  constexpr int kMostRounds = 4;
  std::vector<Cut> working;
  bool found_more = !avoided.empty() && std::ranges::none_of(avoided, IsPartOfState);
  for (int round = 0; round < kMostRounds && found_more && working.empty(); ++round) {
    found_more = false;
    for (const Cut& cut : SuggestCuts(WithoutNextState(), avoided)) {
      const std::optional<Interface> part = WithItsState(InterfaceAt(interface_, cut), interface_);
      if (!part || EndsInBrokenText(*part, interface_)) continue;
      const std::optional<Translation> tried = Try(*part, flags_);
      if (!tried || !std::ranges::all_of(tried->problems, MayBeCutOff)) continue;
      if (tried->ok()) working.push_back(cut);
      if (working.size() == kMostCuts) break;
      found_more |= AddFailedNodes(*part, tried->problems, avoided);
    }
  }
  return working;
}

std::optional<std::string> Adviser::PassingThrough(const std::vector<std::string>& ops) const try {
  const std::string list = absl::StrJoin(ops, ",");
  const CustomOps added = CustomOps::Parse({list}, {});
  FixedFlags flags = flags_;
  CustomOps& custom = flags.settings.custom_ops;
  custom.domain_by_op.insert(added.domain_by_op.begin(), added.domain_by_op.end());
  custom.version_by_domain.insert(added.version_by_domain.begin(), added.version_by_domain.end());
  if (!Converts(interface_, flags)) return std::nullopt;
  return "--custom-ops " + ShellQuoted(list);
} catch (const Error&) {
  return std::nullopt;  // The flag can't spell such an op.
}

std::optional<std::string> Adviser::AddingInputs(const Values& missing) const {
  Interface whole = interface_;
  std::ranges::copy(PortsFor(missing), std::back_inserter(whole.inputs));
  return Converts(whole, flags_) ? std::optional(FlagsFor(whole)) : std::nullopt;
}

std::optional<std::string> Adviser::AllowingFloat32() const {
  FixedFlags flags = flags_;
  if (std::exchange(flags.settings.allow_float32, true)) return std::nullopt;
  return WithFittingOpset("--allow-float32", interface_, flags);
}

std::optional<std::string> Adviser::AllowingExtensions() const {
  FixedFlags flags = flags_;
  if (!flags.settings.custom_ops.version_by_domain.emplace(kExtensionsDomain, 1).second)
    return std::nullopt;
  return WithFittingOpset(absl::StrCat("--extra_opset ", kExtensionsDomain, ":1"), interface_,
                          flags);
}

std::optional<std::string> Adviser::FeedingFeatures() const {
  const std::string flag = "--features-as-inputs";
  std::optional<std::string> advice;
  WithFeaturesAsInputs(interface_, [&](const Interface& fed) {
    advice = WithFittingOpset(flag, fed, flags_);
    if (const auto more = advice ? std::nullopt : Adviser(fed, flags_).AllowingExtensions())
      advice = flag + " " + *more;
  });
  return advice;
}

bool Adviser::HelpsToChangeTarget() const {
  FixedFlags flags = flags_;
  return std::exchange(flags.settings.runtime, std::nullopt).value_or(Runtime::kOnnxRuntime) !=
             Runtime::kOnnxRuntime &&
         Converts(interface_, flags);
}

bool Adviser::HelpsToFixSizes() const {
  constexpr int64_t kSomeSize = 3;
  return Converts(WithFixedSizes(interface_, kSomeSize, 0), flags_);
}

bool Adviser::HelpsToFixBatch() const {
  Interface one_by_one = interface_;
  return !std::exchange(one_by_one.batch, 1) && Converts(one_by_one, flags_);
}

bool Adviser::HelpsToResetState() const {
  return !flags_.expose_state && std::ranges::any_of(interface_.outputs, &Port::is_state) &&
         Converts(WithoutNextState(), flags_);
}

Interface Adviser::WithoutNextState() const {
  return {interface_.inputs, WithoutState(interface_.outputs), interface_.batch};
}

std::vector<Port> Adviser::InputsThatNeedShapes() const {
  constexpr int64_t kHighestUsualRank = 5;
  std::vector<Port> free = interface_.inputs;
  std::erase_if(free, [](const Port& input) { return StaticSizes(ShapeOf(input)).has_value(); });
  if (free.empty()) return free;
  const bool ranks_are_known =
      std::ranges::all_of(free, [](const Port& input) { return ShapeOf(input).has_value(); });
  const auto lacks_size = [](const Problem& problem) {
    return problem.error.kind() == ErrorKind::kNotStatic ||
           problem.error.kind() == ErrorKind::kInvalidInput;
  };
  // The sizes are ours, and are never shown: only the user knows the real ones.
  for (int64_t rank = ranks_are_known ? kHighestUsualRank : 0; rank <= kHighestUsualRank; ++rank) {
    for (const int64_t size : {1, 3, 96}) {
      try {
        const Lowered lowered =
            LowerAt(kNewestOpset, WithFixedSizes(interface_, size, rank), flags_.settings);
        if (std::ranges::none_of(lowered.problems, lacks_size)) return free;
      } catch (const Error&) {
        continue;  // Such a shape does not fit another flag.
      }
    }
  }
  return {};
}

std::string DescribeCuts(const Interface& interface, const std::vector<Cut>& cuts) {
  if (cuts.empty()) return "";
  std::string text =
      "\nTo convert a part of the graph without them, use these flags in place of yours:";
  for (const Cut& cut : cuts) {
    absl::StrAppend(&text, "\n  ", FlagsFor(InterfaceAt(interface, cut)), "  (keeps ", cut.kept,
                    " of ", Counted(cut.total, "node"), ")");
  }
  return text;
}

NodeSet NodesInTheWay(const Interface& interface, const Problems& problems) {
  NodeSet nodes;
  AddFailedNodes(interface, WithCause(problems, Cause::kUnsupported), nodes);
  return nodes;
}

std::string AdviceOnUnsupported(const Refusal& refusal) {
  return AdviceOnFlags(refusal) + AdviceOnCuts(refusal);
}

std::string AdviceOnFlags(const Refusal& refusal) {
  const Problems& problems = refusal.problems;
  const Adviser adviser(refusal.interface, refusal.flags);
  std::string text = DescribeWayToFeatures(refusal.interface, adviser);
  const auto needs_shape = [](const Problem& p) { return p.error.kind() == ErrorKind::kNotStatic; };
  if (std::ranges::any_of(problems, needs_shape)) text += DescribeNeededShapes(adviser);
  if (const std::optional<std::string> flags = adviser.AllowingExtensions())
    text += "\nIf your ONNX Runtime can load onnxruntime-extensions, use " + *flags;
  std::set<std::string> unknown_ops;
  for (const Problem& problem : problems) {
    if (problem.error.what() == kNoHandler) unknown_ops.insert(problem.op);
  }
  if (const auto flags = unknown_ops.empty()
                             ? std::nullopt
                             : adviser.PassingThrough({unknown_ops.begin(), unknown_ops.end()})) {
    absl::StrAppend(&text, "\nIf your runtime provides an op, pass it through, as in ", *flags,
                    ".");
  }
  if (adviser.HelpsToResetState())
    text += "\nOnly the state for the next run needs them. To start each afresh, use --reset-state";
  return text;
}

std::string AdviceOnCuts(const Refusal& refusal) {
  const NodeSet avoided = NodesInTheWay(refusal.interface, refusal.problems);
  return DescribeCuts(refusal.interface,
                      Adviser(refusal.interface, refusal.flags).CutsAround(avoided));
}

std::string DescribeNeededShapes(const Adviser& adviser) {
  if (adviser.HelpsToFixBatch()) return "\nIt converts with a fixed batch size, as in --batch 1.";
  const std::vector<Port> inputs = adviser.InputsThatNeedShapes();
  if (inputs.empty()) return "";
  return absl::StrCat("\nIt may help to give the inputs' shapes: write those of ",
                      ListOf(NamesOf(inputs)), " in --inputs, each as NAME[SIZE,...].");
}

std::string FlagsFor(const Interface& interface) {
  std::vector<std::string> flags;
  AddFlags("inputs", WithoutState(interface.inputs), flags);
  AddFlags("outputs", WithoutState(interface.outputs), flags);
  return absl::StrJoin(flags, " ");
}

}  // namespace tf2onnx
