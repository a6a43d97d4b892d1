#include "onnx_ops/control_flow.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "handlers/onnx/arguments.h"
#include "handlers/onnx/free_rank.h"
#include "handlers/onnx/region_values.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/run_checks.h"

namespace tf2onnx {
namespace {

// What the two branches give for one result.
struct RankChoice {
  void Note(Builder& b, Value* result) {
    is_known = is_known && (result->has_rank() || HasFreeRank(result));
    if (!is_known) return;
    const FreeRank parts = PartsOf(b, result);
    highest = std::max(highest, parts.padded->rank());
    is_nested = is_nested || HasFreeRank(result);
    differs = differs || (usual && usual->size() != parts.usual.size());
    // Such an If mostly drops an axis if its size is 1, which the model's author expects it to be.
    if (!usual || parts.usual.size() < usual->size()) usual = parts.usual;
  }
  bool is_free() const { return is_known && (differs || is_nested); }

  bool is_known = true;
  bool differs = false;
  // Whether the rank is free within a branch.
  bool is_nested = false;
  int64_t highest = 0;
  Shape usual;
};

const char* BranchName(bool is_then) { return is_then ? "then_branch" : "else_branch"; }

Values BothBranches(Builder& b, Value* condition,
                    const std::function<Values(Builder&, bool is_then)>& run) {
  std::optional<Unpacking> first;
  std::vector<RankChoice> ranks;
  const auto build = [&](const std::function<void(Builder&, Values&)>& finish) {
    const auto branch = [&](Builder& inner, bool is_then) {
      Unpacking own(inner, run(inner, is_then));
      if (!first) first = own;
      if (own.forms != first->forms) {
        if (own.tensors.size() == first->tensors.size()) FailInvalid("its branches differ in type");
        FailUnsupported(
            "the length of a sequence, or whether an optional is empty, depends on the branch");
      }
      finish(inner, own.tensors);
      return own.tensors;
    };
    return BuildIf(
        b, condition, [&](Builder& inner) { return branch(inner, true); },
        [&](Builder& inner) { return branch(inner, false); });
  };
  Values results = build([&](Builder& inner, const Values& tensors) {
    ranks.resize(tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) ranks[i].Note(inner, tensors[i]);
  });
  if (std::ranges::none_of(ranks, &RankChoice::is_free)) return first->Packed(b, results);

  // Again, with those results at one rank, and their true ranks as further results.
  results = build([&](Builder& inner, Values& tensors) {
    for (size_t i = 0; i < ranks.size(); ++i) {
      if (!ranks[i].is_free()) continue;
      const FreeRank parts = PartsOf(inner, tensors[i]);
      tensors[i] = inner.Unsqueeze(parts.padded, Iota(0, ranks[i].highest - parts.padded->rank()));
      tensors.push_back(parts.rank);
    }
  });
  size_t next_rank = ranks.size();
  for (size_t i = 0; i < ranks.size(); ++i) {
    if (!ranks[i].is_free()) continue;
    const Dims& usual = *ranks[i].usual;
    results[i] = ValueOf(
        b, {results[i], results[next_rank++], ranks[i].is_nested ? Dims(usual.size()) : usual});
  }
  return first->Packed(b, results);
}

Values If(NodeContext& node) {
  Builder& b = node.builder();
  Value* condition = TensorOfType(node.scalar_input(0), DType::kBool);
  const auto run = [&](Builder& inner, bool is_then) {
    return RunRegion(node, inner, BranchName(is_then), {}, node.output_count());
  };
  if (const std::optional<double> known = ConstantScalar(condition)) return run(b, *known != 0);

  // Fixed sizes may suit only one branch. As in ONNX Runtime, the other fails only if it is taken.
  std::optional<bool> under_way;
  try {
    return BothBranches(b, condition, [&](Builder& inner, bool is_then) {
      under_way = is_then;
      Values results = run(inner, is_then);
      under_way.reset();
      return results;
    });
  } catch (const Error& error) {
    if (!under_way || error.kind() != ErrorKind::kInvalidInput) throw;
    RequireInRun(b, *under_way ? b.Not(condition) : condition);
    node.Warn(absl::StrCat("a run fails if it takes the ", BranchName(*under_way),
                           " at these sizes: ", error.what()));
    return run(b, !*under_way);
  }
}

Values Scan(NodeContext& node) {
  Builder& b = node.builder();
  if (SourceOpset(node) < 9) FailUnsupported("opset 8's form, with a batch, is not supported");
  const int64_t count = node.attr<int64_t>("num_scan_inputs");
  if (count < 1 || count > node.input_count()) FailInvalid("it can't scan ", count, " inputs");
  const int64_t states = node.input_count() - count;
  if (node.output_count() < states) FailInvalid("it has too few outputs");
  const auto setting = [&](const char* name, int64_t i) {
    const Ints numbers = node.attr_or(name, Ints(i + 1, 0));
    if (i >= std::ssize(numbers)) FailInvalid("its ", name, " are too few");
    return numbers[i];
  };
  Values scanned;
  Ints axes;
  for (int64_t i = 0; i < count; ++i) {
    Value* x = node.input(states + i);
    axes.push_back(NormalizeAxis(setting("scan_input_axes", i), x->rank()));
    scanned.push_back(setting("scan_input_directions", i) != 0 ? Reversed(b, x, {axes[i]}) : x);
  }
  LoopStart start = {SizeAlong(b, scanned[0], axes[0])};
  for (int64_t i = 0; i < states; ++i) start.carried.push_back(node.input(i));
  Values results = BuildLoop(b, start, [&](Builder& inner, Value* turn, const Values& carried) {
    Values inputs = carried;
    for (int64_t i = 0; i < count; ++i) inputs.push_back(inner.Gather(scanned[i], turn, axes[i]));
    LoopStep step;
    for (Value* result : RunRegion(node, inner, "body", inputs, node.output_count())) {
      result = AtUsualRank(node, inner, result);
      if (step.carried.size() == carried.size()) {
        step.stacked.push_back(Stackable(result));
      } else {
        step.carried.push_back(TensorOfType(result, carried[step.carried.size()]->dtype()));
      }
    }
    return step;
  });
  for (int64_t i = 0; i < node.output_count() - states; ++i) {
    Value*& y = results[states + i];
    if (setting("scan_output_directions", i) != 0) y = Reversed(b, y, {0});
    Ints order = Iota(1, y->rank());
    order.insert(order.begin() + NormalizeAxis(setting("scan_output_axes", i), y->rank()), 0);
    y = b.Transpose(y, order);
  }
  return results;
}

}  // namespace

void RegisterOnnxControlFlow(Registry& registry) {
  registry.Add("If", If);
  registry.Add("Scan", Scan);
  registry.Limit({"If", "Scan"}, "the limits of the ops inside");
  registry.Limit("If",
                 "if the rank depends on the branch, most ops below fail in a run at the higher");
  registry.Limit("Scan", "from opset 9");
}

}  // namespace tf2onnx
