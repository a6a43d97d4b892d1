// keras.ops.ctc_decode and ctc_loss. Their scores are [batch, time, class].
#include <vector>

#include "base/limits.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/tensorflow_step.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/formulas/label_chains.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx::functions {
namespace {

Value* FramesFirst(LayerCall& call, int64_t position, std::string_view name) {
  Builder& b = call.builder();
  Value* scores = b.Refine(call.argument(position, name).tensor(), Dims(3));
  if (scores->dtype() != DType::kFloat64) scores = b.Cast(scores, DType::kFloat32);
  return b.Transpose(scores, {1, 0, 2});
}

Value* CountPerSequence(LayerCall& call, int64_t position, std::string_view name, Value* scores) {
  Builder& b = call.builder();
  return b.Int64(b.Refine(call.argument(position, name).tensor(), Dims{scores->dim(1)}));
}

// The classes before the blank, the blank, and those after it.
Values AroundBlank(Builder& b, Value* scores, int64_t blank) {
  if (blank >= kLargestSize) FailInvalid("its mask_index can't be ", blank);
  return {b.Slice(scores, 2, 0, blank), b.Slice(scores, 2, blank, blank + 1),
          b.Slice(scores, 2, blank + 1, kToTheEnd)};
}

Value* BlankClass(Builder& b, Value* scores, int64_t blank) {
  return blank < 0 ? b.Add(b.Sizes(scores, {2}), blank) : b.Vector({blank});
}

Values CtcDecode(LayerCall& call) {
  Builder& b = call.builder();
  Value* scores = FramesFirst(call, 0, "inputs");
  Value* lengths = b.Cast(CountPerSequence(call, 1, "sequence_lengths", scores), DType::kInt32);
  const bool searches = call.setting("strategy").one_of({"greedy", "beam_search"}) != "greedy";
  const Argument mask = call.setting("mask_index");
  const int64_t paths = searches ? call.setting("top_paths").integer(1) : 1;
  if (paths < 1 || paths > kMostUnrolledSteps) call.setting("top_paths").Reject("from 1 to 1024");
  Attributes attributes = {{"blank_index", mask.integer(-1)},
                           {"merge_repeated", call.setting("merge_repeated").flag(true)}};
  call.Ignore({"beam_width", "top_paths"});
  const bool moves_blank = searches && !mask.is_none();
  if (searches) {
    attributes = {{"beam_width", call.setting("beam_width").integer(100)},
                  {"top_paths", paths},
                  {"merge_repeated", false}};
  }
  if (moves_blank) {
    // With -1, Keras's slices repeat all classes but the last, and so do these.
    const Values parts = AroundBlank(b, scores, mask.integer());
    scores = b.Concat({parts[0], parts[2], parts[1]}, 2);
  }
  std::vector<DType> types(3 * paths, DType::kInt64);
  types.push_back(scores->dtype());
  const Values found =
      TensorFlowStep(call.node(), searches ? "CTCBeamSearchDecoder" : "CTCGreedyDecoder",
                     {scores, lengths}, attributes, types);

  Value* padding = b.Expand(b.Scalar(DType::kInt64, -1), b.Sizes(scores, {1, 0}));
  Values dense;
  for (int64_t i = 0; i < paths; ++i) {
    dense.push_back(b.Unsqueeze(b.Op("ScatterND", {padding, found[i], found[paths + i]}), {0}));
  }
  Value* labels = b.Concat(dense);
  if (moves_blank) {
    Value* blank = BlankClass(b, call.argument(0, "inputs").tensor(), mask.integer());
    labels = b.Where(b.Less(labels, blank), labels, b.Add(labels, 1));
  }
  return {b.Cast(labels, DType::kInt32), found.back()};
}

// As tf.nn.ctc_loss does it for dense labels. An alignment that ends elsewhere is only very
// unlikely there, so the padding of the labels counts too.
Value* CtcLossOfDenseLabels(LayerCall& call) {
  Builder& b = call.builder();
  constexpr double kLogOfAlmostZero = -706.8936;
  Value* given = FramesFirst(call, 1, "output");
  Value* scores = b.Op("LogSoftmax", {b.Cast(given, DType::kFloat32)}, {{"axis", 2}});
  Value* labels =
      b.Int64(b.Refine(call.argument(0, "target").tensor(), Dims{scores->dim(1), Dim()}));
  Value* class_count = b.Sizes(scores, {2});

  // TensorFlow moves the blank to the front, and renumbers the labels below it.
  const int64_t mask = call.setting("mask_index").integer(0);
  Value* blank = BlankClass(b, scores, mask);
  if (mask != 0) labels = b.Where(b.Less(labels, blank), b.Add(labels, 1), labels);
  Value* pairs = b.Pad(b.Unsqueeze(labels, {2}), b.Vector({0, 0, 1, 0, 0, 0}));
  Value* states = b.Pad(b.Op("Flatten", {pairs}, {{"axis", 1}}), b.Vector({0, 0, 0, 1}));
  Value* classes = b.Where(b.Less(blank, states), states, b.Sub(states, 1));
  classes = b.Where(b.Equal(states, 0), blank, classes);

  // A label that is no class is certain.
  Value* is_class = b.And(b.Less(-1, states), b.Less(states, class_count));
  Value* each_frame =
      b.Expand(b.Where(is_class, classes, 0), b.Concat({RowCount(b, scores), b.ShapeOf(states)}));
  Value* emissions = b.Op("GatherElements", {scores, each_frame}, {{"axis", 2}});
  const LabelChains chains = {.classes = states,
                              .emissions = b.Where(is_class, emissions, 0),
                              .label_counts = CountPerSequence(call, 2, "target_length", scores),
                              .frame_counts = CountPerSequence(call, 3, "output_length", scores),
                              .unfinished = kLogOfAlmostZero};
  return b.Cast(b.Op("Neg", {ChainLikelihoods(b, chains)}), given->dtype());
}

}  // namespace

void RegisterCtc(Registry& registry) {
  AddLayer(registry, "ops.CTCDecode", CtcDecode);
  AddLayer(registry, "ops.CTCLoss", CtcLossOfDenseLabels);
}

}  // namespace tf2onnx::functions
