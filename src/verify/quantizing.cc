#include "verify/quantizing.h"

#include <algorithm>
#include <set>
#include <span>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/file_kind.h"
#include "base/text.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "legalize/quantize/kept_nodes.h"
#include "legalize/quantize/plan.h"
#include "tflite_ops/builtins.h"
#include "verify/probes.h"
#include "verify/quantized_sources.h"
#include "verify/sample_runs.h"

namespace tf2onnx {
namespace {

// One way to quantize the model.
struct Recipe {
  QuantizeMode mode;
  std::vector<std::string> keep_float;
  // Which of the choices of ranges.
  size_t clipping = 0;
};

std::string Percent(double part) { return absl::StrFormat("%.1f%%", 100 * part); }

const TensorError& WorstOf(std::span<const TensorError> outputs) {
  return *std::ranges::max_element(outputs, {}, &TensorError::error);
}

class Quantizer {
 public:
  Quantizer(const ExportOptions& options, const Interface& interface,
            const TranslationSettings& settings, const Log& log)
      : interface_(interface),
        settings_(settings),
        log_(log),
        recipe_{*options.quantize, SplitList(options.keep_float, "--keep-float")} {
    const auto note = [&](const Node& node) {
      source_ops_[node.name] = node.op;
      return false;
    };
    for (const Node* node : interface.NeededNodes()) {
      note(*node);
      for (const Graph* region : RegionsOf(*node)) HasNode(*region, note);
    }
    result.mode = recipe_.mode;
  }

  void Measure(SampleRuns& runs) {
    runs.SetReference(Scratch([&](Graph& graph) {
      NodesToKeep(graph, recipe_.keep_float);  // A wrong name is told before the long runs.
      AddProbes(graph, ProbedValues(graph));
    }));
    if (recipe_.mode == QuantizeMode::kInt8) choices_ = runs.Ranges();
    MeasureLayers(runs);
    if (ChooseClipping(runs)) MeasureLayers(runs);
    const TensorError& worst = WorstOf(result.outputs);
    if (worst.error > runs.error_limit()) {
      log_.Warn("quantizing leaves the output ", worst.name, " badly off, with an error of ",
                Percent(*worst.error), " on the samples. ", TriedAdvice(runs));
    }
  }

  Translation Final() {
    Translation translation = With(settings_, [&](Graph& graph) {
      QuantizingPlan plan = PlanFor(graph, recipe_);
      result.weight_count = std::ssize(plan.narrowed_nodes) +
                            std::ranges::count_if(plan.integer_nodes, [](const Node* node) {
                              return WeightsOf(*node).has_value();
                            });
      ApplyQuantizing(graph, plan);
    });
    if (recipe_.mode == QuantizeMode::kInt8) CountOperators(*translation.graph);
    if (result.weight_count == 0 && result.integer_op_count == 0)
      log_.Warn("--quantize finds nothing to quantize, so the model stays float");
    return translation;
  }

  Quantized result;

 private:
  Translation Attempt(TranslationSettings settings,
                      const std::function<void(Graph&)>& change) const {
    settings.after_spelling = [&](Graph& graph) {
      WidenHalvedWeights(graph);
      change(graph);
    };
    return Translate(interface_, kNewestOpset, settings);
  }

  Translation With(const TranslationSettings& settings,
                   const std::function<void(Graph&)>& change) const {
    Translation translation = Attempt(settings, change);
    if (!translation.ok()) {
      const Problem& problem = translation.problems[0];
      Fail(problem.kind(), "can't quantize the model: ", problem.node, ": ", problem.error.what());
    }
    return translation;
  }

  // Its inputs and outputs are floats, whatever the flags say.
  Translation Scratch(const std::function<void(Graph&)>& change) const {
    return With({.emitter = settings_.emitter, .optimize = settings_.optimize}, change);
  }

  QuantizingPlan PlanFor(Graph& graph, const Recipe& recipe) const {
    const NodeSet kept = NodesToKeep(graph, recipe.keep_float);
    if (recipe.mode == QuantizeMode::kDynamic) return PlanQuantizing(graph, nullptr, kept);
    const Values values = ProbedValues(graph);
    const auto& seen = choices_.at(recipe.clipping).ranges;
    if (values.size() != seen.size()) FailInternal("two translations of the model differ");
    SeenRanges ranges;
    for (size_t i = 0; i < values.size(); ++i) {
      if (seen[i]) ranges[values[i]] = *seen[i];
    }
    return PlanQuantizing(graph, &ranges, kept);
  }

  std::function<void(Graph&)> Following(const Recipe& recipe) const {
    return [this, &recipe](Graph& graph) {
      QuantizingPlan plan = PlanFor(graph, recipe);
      ApplyQuantizing(graph, plan);
    };
  }

  void MeasureLayers(SampleRuns& runs) {
    std::vector<Probe> probes;
    runs.AddCandidate(Scratch([&](Graph& graph) {
      QuantizingPlan plan = PlanFor(graph, recipe_);
      const auto rounds = [&](const Node& node) {
        return plan.integer_nodes.contains(&node) || plan.narrowed_nodes.contains(&node);
      };
      const Values values = ProbedValues(graph);
      probes = DescribeProbes(values, [&](const Node& node) {
        return rounds(node) || std::ranges::any_of(RegionsOf(node), [&](const Graph* region) {
                 return HasNode(*region, rounds);
               });
      });
      AddProbes(graph, values);
      ApplyQuantizing(graph, plan);
    }));
    const std::vector<TensorError> errors = runs.Errors().at(0);
    const auto first_probe = errors.begin() + std::ssize(interface_.outputs);
    result.sample_count = runs.sample_count();
    result.outputs.assign(errors.begin(), first_probe);
    for (size_t i = 0; i < result.outputs.size(); ++i)
      result.outputs[i].name = interface_.outputs[i].written_name;
    result.layers = LayerErrorsOf(probes, {first_probe, errors.end()});
    for (LayerError& layer : result.layers) layer.op = source_ops_[layer.node];
  }

  // The error of the worst output, for each recipe.
  std::vector<double> Try(const std::vector<Recipe>& recipes, SampleRuns& runs) const {
    if (recipes.empty()) return {};
    for (const Recipe& recipe : recipes) runs.AddCandidate(Scratch(Following(recipe)));
    std::vector<double> errors;
    for (const auto& outputs : runs.Errors()) errors.push_back(WorstOf(outputs).error.value_or(0));
    return errors;
  }

  // Rare outliers make the steps coarse for all other values, but some models depend on them. So
  // they are clipped only where that clearly lowers the outputs' error.
  bool ChooseClipping(SampleRuns& runs) {
    constexpr double kGoodEnough = 0.05;
    constexpr double kClearGain = 0.9;
    const double whole = WorstOf(result.outputs).error.value_or(0);
    std::vector<Recipe> recipes;
    for (size_t i = 1; i < choices_.size() && whole > kGoodEnough; ++i)
      recipes.push_back({recipe_.mode, recipe_.keep_float, i});
    const std::vector<double> errors = Try(recipes, runs);
    for (size_t i = 0; i < errors.size(); ++i)
      log_.Detail("clipping a share of ", choices_[i + 1].clipped_share, " gives an error of ",
                  Percent(errors[i]), " instead of ", Percent(whole));
    const auto best = std::ranges::min_element(errors);
    if (best == errors.end() || *best > kClearGain * whole) return false;
    recipe_ = recipes[best - errors.begin()];
    result.clipped_share = choices_[recipe_.clipping].clipped_share;
    return true;
  }

  // In the finished graph, as a kernel may turn down the scales that it is offered.
  void CountOperators(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      const std::string_view op = EmittedOp(node).value_or(kWithScale);
      if (IsOneOf(op, {kWithScale, "Quantize", "Dequantize"}) || node.output_count() == 0) continue;
      result.integer_op_count += node.output()->dtype() == DType::kInt8;
      if (node.output()->dtype() != DType::kFloat32) continue;
      const std::string& source = source_ops_[node.name];
      ++result.float_ops[source.empty() ? std::string(op) : source];
    }
  }

  // The nodes that add the most error, at most `count` of them.
  std::vector<std::string> WorstNodes(size_t count) const {
    std::vector<LayerError> layers = result.layers;
    std::ranges::stable_sort(layers, std::greater<>(), &LayerError::added_error);
    std::vector<std::string> names;
    for (size_t i = 0; i < std::min(count, layers.size()); ++i) names.push_back(layers[i].node);
    return names;
  }

  // Names only flags that were measured to help.
  std::string TriedAdvice(SampleRuns& runs) const {
    std::vector<Recipe> recipes;
    for (const size_t count : {1, 3, 8}) {
      Recipe recipe = recipe_;
      std::ranges::copy(WorstNodes(count), std::back_inserter(recipe.keep_float));
      // Keeping all is no way to quantize.
      if (count < result.layers.size()) recipes.push_back(recipe);
    }
    if (recipe_.mode == QuantizeMode::kInt8)
      recipes.push_back({QuantizeMode::kDynamic, recipe_.keep_float});
    const std::vector<double> errors = Try(recipes, runs);
    std::string advice;
    std::set<QuantizeMode> advised;
    for (size_t i = 0; i < recipes.size(); ++i) {
      const double error = errors.at(i);
      if (error > runs.error_limit() || !advised.insert(recipes[i].mode).second) continue;
      absl::StrAppend(&advice, advice.empty() ? "It is about " : ", and ", Percent(error), " with ",
                      FlagsFor(recipes[i]),
                      LosesIntegerPorts(recipes[i]) ? " but no --integer-io" : "");
    }
    return advice.empty() ? "Use --fp16, which halves the size, instead of --quantize and its flags"
                          : advice;
  }

  // A layer at a port may be among those that stay float.
  bool LosesIntegerPorts(const Recipe& recipe) const {
    if (!settings_.integer_io) return false;
    const TranslationSettings quiet = {
        .emitter = settings_.emitter, .optimize = settings_.optimize, .integer_io = true};
    return recipe.mode == QuantizeMode::kDynamic || !Attempt(quiet, Following(recipe)).ok();
  }

  std::string FlagsFor(const Recipe& recipe) const {
    if (recipe.mode != recipe_.mode)
      return absl::StrCat("--quantize ", NameOf(recipe.mode), " instead of ", NameOf(recipe_.mode));
    const auto escape = [](std::string* out, const std::string& name) {
      *out += EscapedForList(name);
    };
    return "--keep-float " + ShellQuoted(absl::StrJoin(recipe.keep_float, ",", escape));
  }

  const Interface& interface_;
  const TranslationSettings& settings_;
  const Log& log_;
  Recipe recipe_;
  absl::flat_hash_map<std::string, std::string> source_ops_;
  std::vector<ProbedRanges> choices_;
};

}  // namespace

std::string_view NameOf(QuantizeMode mode) {
  return mode == QuantizeMode::kInt8 ? "int8" : "dynamic";
}

void CheckQuantizeOptions(const ExportOptions& options) {
  if (!options.quantize) {
    if (!options.keep_float.empty()) FailUsage("--keep-float requires --quantize");
    if (!options.verify && !options.data.empty())
      FailUsage("--data requires --verify or --quantize");
    if (!options.verify && !options.python.empty())
      FailUsage("--python requires --verify, or --quantize with --data");
    return;
  }
  if (options.to != ExportFormat::kTflite)
    FailUsage("--quantize is for --to tflite; for a ", NameOf(*options.to),
              ", --fp16 halves the weights");
  if (options.fp16)
    FailUsage("give --quantize or --fp16, not both: each chooses the weights' type");
  if (options.integer_io && options.quantize == QuantizeMode::kDynamic)
    FailUsage("--integer-io needs --quantize int8: with dynamic, only the weights are integers");
  if (options.data.empty()) {
    if (options.quantize == QuantizeMode::kDynamic) return;
    FailUsage(
        "--quantize int8 needs real inputs to find each tensor's range: add --data FILE.npz, as "
        "numpy.savez(FILE, NAME=samples) writes it. --quantize dynamic needs none");
  }
  const FileKind kind = KindOfFile(options.data);
  if (kind == FileKind::kAbsent) FailInvalid("--data: there is no file ", options.data);
  if (kind == FileKind::kPipeOrDevice)
    FailUsage("--quantize reads --data more than once, so it must be a file");
}

Translation TranslateQuantized(const ExportOptions& options, const SourceModel& model,
                               const Interface& interface, const TranslationSettings& settings,
                               CommandRun& run) {
  if (const Node* node = FindQuantizedNode(interface))
    FailUsage(model.path, " is quantized already, as its ", node->op, " ", node->name,
              " shows. It stays so without --quantize");
  Quantizer quantizer(options, interface, settings, run.log);
  if (!options.data.empty()) {
    SampleRuns runs(options, model, interface, run.log);
    quantizer.Measure(runs);
  }
  Translation translation = quantizer.Final();
  run.report.quantized = std::move(quantizer.result);
  return translation;
}

}  // namespace tf2onnx
