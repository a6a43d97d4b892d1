#include "legalize/tflite/legalize.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "ir/match.h"
#include "legalize/spelling/rules.h"
#include "legalize/tflite/control_flow.h"
#include "legalize/tflite/integer_kernels.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/symbolic_elements.h"
#include "tflite_ops/builtins.h"

namespace tf2onnx {
namespace {

// TFLite has no division of int64. Once the remainder is subtracted the division is exact, and each
// division in float32 then finds 21 more bits of the quotient.
Value* DivideInSteps(Builder& b, Value* x, Value* y) {
  Value* rest = b.Binary("Mod", x, y);
  Value* is_inexact = b.And(b.Not(b.Equal(rest, 0)), b.Binary("Xor", b.Less(x, 0), b.Less(y, 0)));
  rest = b.Sub(x, b.Where(is_inexact, b.Sub(rest, y), rest));
  Value* quotient = b.Scalar(DType::kInt64, 0);
  // The first estimate stays low, so that it fits.
  for (const double caution : {1 - 0x1p-22, 1.0, 1.0, 1.0}) {
    Value* ratio = b.Div(b.Cast(rest, DType::kFloat32), b.Cast(y, DType::kFloat32));
    Value* estimate = b.Int64(b.Op("Round", {b.Mul(ratio, caution)}));
    quotient = b.Add(quotient, estimate);
    rest = b.Sub(rest, b.Mul(estimate, y));
  }
  return quotient;
}

Value* Div(const Spelling& s) {
  const DType dtype = s.type().dtype;
  if (IsFloat(dtype) || HoldsExactly(DType::kInt32, dtype) || dtype == DType::kUInt64 ||
      std::ranges::all_of(s.node.inputs(), HoldsOnlySizes))
    return nullptr;
  return s.b.Cast(DivideInSteps(s.b, s.b.Int64(s.input(0)), s.b.Int64(s.input(1))), dtype);
}

Value* Abs(const Spelling& s) {
  Value* x = s.input(0);
  return IsSigned(x->dtype()) ? s.b.Max(x, s.b.Op("Neg", {x})) : nullptr;
}

Value* Sign(const Spelling& s) {
  Value* x = s.input(0);
  if (IsUnsigned(x->dtype())) return nullptr;
  Value* at_most_one = s.b.Where(s.b.Less(0, x), 1, x);
  return s.b.Where(s.b.Less(x, 0), -1, at_most_one);
}

// TFLite casts float16 only to and from float32.
Value* Cast(const Spelling& s) {
  Value* x = s.input(0);
  const auto has = [&](DType dtype) { return x->dtype() == dtype || s.type().dtype == dtype; };
  if (!has(DType::kFloat16) || has(DType::kFloat32)) return nullptr;
  return s.As("Cast", {Emit(s.b, "Cast", {x}, {DType::kFloat32, x->type.shape})});
}

// TFLite's ArgMax and ArgMin take no integers beyond int32, but its reductions do.
Value* ArgExtreme(const Spelling& s) {
  Value* x = s.input(0);
  if (!IsInteger(x->dtype()) || HoldsExactly(DType::kInt32, x->dtype())) return nullptr;
  Value* extreme = s.b.Reduce(s.node.op == "ArgMax" ? "ReduceMax" : "ReduceMin", x,
                              {s.attr<int64_t>("axis")}, true);
  return s.b.Op("ArgMax", {s.Int32(s.b.Equal(x, extreme))}, s.node.attributes);
}

Value* Clip(const Spelling& s) {
  const bool fits = IsFloat(s.type().dtype) && ConstantScalar(s.input(1)) == -1 &&
                    ConstantScalar(s.input(2)) == 1;
  return fits ? s.As("ReluN1To1", {s.input(0)}) : nullptr;
}

Value* Gelu(const Spelling& s) {
  const bool approximate = s.node.attributes.GetOr<std::string>("approximate", "none") == "tanh";
  return s.As("Gelu", {s.input(0)}, {{"approximate", approximate}});
}

Value* PRelu(const Spelling& s) {
  const Value* x = s.input(0);
  const bool fits = IsFloat(x->dtype()) && x->rank() <= 4 && IsWeights(s.input(1)) &&
                    SameDims(x->dims(), *s.type().shape);
  return fits ? s.As("PRelu", s.node.inputs()) : nullptr;
}

Value* WithAxisOption(const Spelling& s) {
  return s.As(s.node.op + "V2", s.node.inputs(), {{"axis", AxisOf(s)}});
}

// XNNPACK reads an end of 0 as the end of the axis. It takes only steps of 1, so a step of 2 leaves
// such an empty slice to TFLite's own kernel.
Value* Slice(const Spelling& s) {
  return SpellSlice(s, [](Builder& b, Value* ends, Value* steps) {
    if (ends->constant() == nullptr || steps->constant() == nullptr) return steps;
    return b.Where(b.And(b.Equal(ends, 0), b.Equal(steps, 1)), 2, steps);
  });
}

const SpellingTarget& Tflite() {
  static const SpellingTarget target = [] {
    SpellingTarget tflite = {.name = "TFLite",
                             .kernel = TfliteKernel,
                             .needs_ranks = true,
                             .is_for_phones = true,
                             .restoring_op = "Dequantize",
                             .keeps = HasTfliteParameters};
    // clang-format off
    tflite.rules = {
        {"Abs", Abs}, {"ArgMax", ArgExtreme}, {"ArgMin", ArgExtreme}, {"Cast", Cast},
        {"Clip", Clip}, {"Concat", WithAxisOption}, {"Div", Div}, {"Gather", WithAxisOption},
        {"Gelu", Gelu}, {"If", SpellTfliteIf}, {"Loop", SpellTfliteLoop}, {"PRelu", PRelu},
        {"Sign", Sign}, {"Slice", Slice}};
    // clang-format on
    AddTfliteBitRules(tflite);
    AddTfliteSuppressionRule(tflite);
    AddTfliteFunctionRules(tflite);
    AddTfliteLayerRules(tflite);
    return tflite;
  }();
  return target;
}

// TFLite names an input or output by naming its tensor, so each output needs a tensor of its own.
// This also refuses the ports whose type TFLite lacks.
Problems SeparatePorts(Graph& graph) {
  Builder b(graph);
  Problems problems;
  const auto require_type = [&](const std::string& name, const Value* value) {
    if (TfliteKernel("Identity").Takes(value->dtype()) &&
        (value->has_rank() || value->producer() != nullptr))
      return;
    problems.emplace_back(name, Error(ErrorKind::kUnsupported,
                                      absl::StrCat("TFLite can't hold ", ToString(value->type))));
  };
  for (const Value* input : graph.inputs()) require_type(input->name, input);
  absl::flat_hash_set<const Value*> named;
  for (int64_t i = 0; i < std::ssize(graph.outputs()); ++i) {
    Value* value = graph.outputs()[i];
    const std::string& name = graph.output_names()[i];
    require_type(name, value);
    if (value->producer() != nullptr && value->constant() == nullptr && named.insert(value).second)
      continue;
    b.SetOrigin(name);
    graph.results().SetInput(i, Emit(b, "Identity", {value}, value->type));
  }
  return problems;
}

}  // namespace

std::vector<Pass> PassesForTflite(const TargetOptions& options) {
  std::vector<Pass> passes = PassesBeforeSpelling(Tflite(), options.log);
  passes.insert(passes.begin(), {"rounding-layers", MakeRoundingLayers});
  const auto layers = std::ranges::find(passes, "channels-last", &Pass::name);
  passes.insert(layers, {{"narrow-doubles", NarrowDoubles, /*is_optional=*/false},
                         {"spare-rows", AddSpareRows, /*is_optional=*/false}});
  return passes;
}

Problems LegalizeForTflite(Graph& graph, const TargetOptions& options) {
  Problems problems = SpellGraph(graph, Tflite(), {"fuse-layers", FuseIntoTfliteLayers}, options);
  if (problems.empty() && options.after_spelling) {
    options.after_spelling(graph);
    options.reached("quantizing");
  }
  if (!problems.empty()) return problems;
  const auto make_kernels = [&](Graph& each) {
    return MakeIntegerKernels(each, options.integer_io && &each == &graph);
  };
  RunPasses(graph,
            {{"integer-kernels", make_kernels, /*is_optional=*/false},
             {"paired-pixels", PairPixels},
             {"gpu-forms", ChooseGpuForms}},
            options.optimize, options.reached);
  if (options.integer_io) problems = UseIntegerPorts(graph);
  if (problems.empty()) problems = SeparatePorts(graph);
  if (problems.empty()) SeparateRegionResults(graph);
  if (options.fp16 && problems.empty()) HalveWeights(graph, "Dequantize", options.log);
  return problems;
}

}  // namespace tf2onnx
