#include "handlers/keras/dense.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "handlers/keras/activations.h"
#include "handlers/keras/dense_levels.h"
#include "handlers/keras/families.h"
#include "onnx_ops/einsum_labels.h"

namespace tf2onnx {
namespace {

RoundedInput InputForKernel(LayerCall& call, Value* x, const Ints& axes,
                            const DenseKernel& kernel) {
  if (!IsNumberOrBool(x->dtype())) FailInvalid("it takes numbers, not ", ToString(x->type));
  Builder& b = call.builder();
  if (!kernel.may_round_input) return {b.Cast(x, kernel.values->dtype())};
  if (!IsFloat(x->dtype())) x = b.Cast(x, DType::kFloat32);
  return RoundInput(call, x, axes, kernel.rounds_input_by_default);
}

// Fails if `operand` would make `y` grow, rather than only repeat along its axes.
Value* FittedOperand(Value* operand, const Value* y, const char* what) {
  const int64_t skipped = y->rank() - operand->rank();
  bool fits = skipped >= 0;
  for (int64_t axis = 0; fits && axis < operand->rank(); ++axis) {
    const Dim& size = operand->dim(axis);
    fits = size.Is(1) || Compatible(Dims{size}, Dims{y->dim(axis + skipped)});
  }
  if (!fits) {
    FailInvalid("its ", what, " has the shape ", ToString(operand->type.shape),
                ", which does not fit a result of ", ToString(y->type.shape));
  }
  return operand;
}

Value* WithoutScales(Builder& b, Value* y, Value* input_scale, const DenseKernel& kernel) {
  Value* divisor = input_scale;
  if (kernel.divisor != nullptr) {
    FittedOperand(kernel.divisor, y, "kernel_scale");
    divisor = divisor != nullptr ? b.Mul(divisor, kernel.divisor) : kernel.divisor;
  }
  if (divisor != nullptr) y = b.Div(y, divisor);
  return kernel.factor != nullptr ? b.Mul(y, kernel.factor) : y;
}

Value* DenseLayer(LayerCall& call) {
  Value* x = call.input();
  if (x->rank() == 0) FailInvalid("its input has no axes");
  const Dims shape = {x->dim(-1), call.setting("units").integer()};
  const bool is_ternary = call.op() == "TernaryDense";
  if (is_ternary) call.Ignore({"threshold"});
  const DenseKernel kernel = is_ternary && call.policy().quantization.empty()
                                 ? RoundedToTernary(call, shape)
                                 : ReadDenseKernel(call, {"", shape, {0}, {}});
  return WithBiasAndActivation(call, call.Autocast(TimesMatrix(call, x, kernel)));
}

// The labels of an EinsumDense's equation.
struct DenseEquation {
  DenseEquation(const Argument& setting, Value* x) : text(setting.text()) {
    const std::vector<std::string> sides = absl::StrSplit(text, "->");
    const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
    const auto is_plain = [](const std::string& term) {
      const std::string letters = absl::StrReplaceAll(term, {{"...", ""}});
      return std::ranges::all_of(letters, absl::ascii_isalpha) && !RepeatsALabel(letters) &&
             term.size() <= letters.size() + std::string_view("...").size();
    };
    if (sides.size() != 2 || terms.size() != 2 || !is_plain(terms[0]) || !is_plain(terms[1]) ||
        !is_plain(sides[1]) || terms[1].find('.') != std::string::npos) {
      setting.Reject("like 'abc,cd->abd', with no letter twice in one term");
    }
    const std::optional<Labelled> labelled = WithLabels(x, terms[0]);
    if (!labelled) Fail(ErrorKind::kNotStatic, "the rank of its input must be known");
    input = *labelled;
    kernel = LabelsOf(terms[1], 0);
    if (input.EllipsisRank() > 0 && sides[1].find('.') == std::string::npos)
      setting.Reject("one whose result keeps the '...'");
    result = LabelsOf(sides[1], input.EllipsisRank());
  }

  // `output_shape` has the sizes of the result's last letters.
  KernelForm Form(const Argument& output_shape) const {
    const std::vector<Argument> sizes = output_shape.items();
    const Ints letters = Without(result, Iota(-input.EllipsisRank(), 0));
    KernelForm form;
    for (const int64_t label : kernel) {
      const int64_t axis = std::ssize(form.shape);
      const int64_t from_end = letters.end() - std::ranges::find(letters, label);
      if (Contains(input.labels, label)) {
        form.shape.push_back(input.DimsOf({label})[0]);
        (from_end == 0 ? form.summed_axes : form.batch_axes).push_back(axis);
      } else if (from_end > 0 && from_end <= std::ssize(sizes)) {
        form.shape.emplace_back(sizes[sizes.size() - from_end].integer());
      } else {
        FailInvalid("its equation and its output_shape leave a size of the kernel open");
      }
    }
    return form;
  }

  // Gives the result's axes to a tensor that has the input's, with a size of 1 where they are
  // summed.
  Value* AlignedWithResult(Builder& b, Value* x) const {
    const Labelled kept = {b.Squeeze(x, input.AxesOf(Without(input.labels, result))),
                           Common(input.labels, result)};
    const Ints added = Labelled{nullptr, result}.AxesOf(Without(result, input.labels));
    return b.Unsqueeze(kept.InOrder(b, Common(result, input.labels)), added);
  }

  std::string text;
  Labelled input = {};
  Ints kernel;
  Ints result;
};

Value* EinsumDenseLayer(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = call.input();
  const DenseEquation equation(call.setting("equation"), x);
  const DenseKernel kernel = ReadDenseKernel(call, equation.Form(call.setting("output_shape")));
  const Ints summed = equation.input.AxesOf(Without(equation.input.labels, equation.result));
  const auto [levels, scale] = InputForKernel(call, x, summed, kernel);
  Value* y = call.Tf("Einsum", {levels, kernel.values}, {{"equation", equation.text}});
  y = call.Autocast(WithoutScales(
      b, y, scale != nullptr ? equation.AlignedWithResult(b, scale) : nullptr, kernel));
  // The bias is stored in a shape that broadcasts.
  call.Ignore({"bias_axes"});
  if (call.has_weight("bias")) y = b.Add(y, FittedOperand(call.weight("bias"), y, "bias"));
  return Activate(call, call.setting("activation"), y);
}

}  // namespace

Value* TimesMatrix(LayerCall& call, Value* x, const DenseKernel& matrix) {
  Builder& b = call.builder();
  const auto [levels, scale] = InputForKernel(call, x, {x->rank() - 1}, matrix);
  return WithoutScales(b, b.Op("MatMul", {levels, matrix.values}), scale, matrix);
}

Value* Projected(LayerCall& call, const std::string& name, Value* x, int64_t contracted,
                 const Dims& sizes) {
  Builder& b = call.builder();
  const int64_t kept = x->rank() - contracted;
  if (kept < 0) FailInvalid("its ", name, " has too few axes");
  KernelForm form = {
      name + "/", Dims(x->dims().begin() + kept, x->dims().end()), Iota(0, contracted), {}};
  form.shape.insert(form.shape.end(), sizes.begin(), sizes.end());
  DenseKernel kernel = ReadDenseKernel(call, form);
  const std::optional<Ints> all = StaticSizes(kernel.values->type.shape);
  if (!all) Fail(ErrorKind::kNotStatic, "the shape of its ", name, "/kernel must be known");
  const Ints results(all->begin() + contracted, all->end());
  const int64_t depth = ElementCount(Ints(all->begin(), all->begin() + contracted));
  kernel.values = b.Reshape(kernel.values, {depth, ElementCount(results)});
  if (kernel.divisor != nullptr) kernel.divisor = b.Reshape(kernel.divisor, Ints{-1});
  const auto reshaped = [&](Value* y, const Ints& last) {
    return b.Reshape(y, b.Concat({b.Sizes(x, Iota(0, kept)), b.Vector(last)}));
  };
  Value* y = call.Autocast(TimesMatrix(call, contracted == 1 ? x : reshaped(x, {depth}), kernel));
  if (call.has_weight(name + "/bias"))
    y = b.Add(y, b.Reshape(call.weight(name + "/bias", ToDims(results)), Ints{-1}));
  return results.size() == 1 ? y : reshaped(y, results);
}

void RegisterKerasDense(Registry& registry) {
  AddLayer(registry, {"Dense", "TernaryDense"}, DenseLayer);
  AddLayer(registry, "EinsumDense", EinsumDenseLayer);
  registry.Limit({"Dense", "EinsumDense"}, "no float8; LoRA and quantization only in .keras files");
  RegisterKerasEmbeddings(registry);
}

}  // namespace tf2onnx
