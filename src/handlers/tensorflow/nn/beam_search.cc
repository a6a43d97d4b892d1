// One iteration of a Loop advances all beams by a frame. It scores each prefix with each class, in
// a table [batch, prefix, class], where the blank's column stands for the prefix as it is. The best
// cells are the next beam, and a second Loop follows these choices back.
//
// Probabilities are logarithms, and an unused place in a beam has -infinity.
#include "handlers/tensorflow/nn/beam_search.h"

#include <algorithm>
#include <bit>

#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/formulas/label_chains.h"

namespace tf2onnx {
namespace {

// A prefix may leave the beam and return while its children stay, so it needs a name that depends
// only on its labels. That is a hash of 64 bits, as the labels would be copied in every frame.
constexpr int64_t kEmptyPrefixName = 1;
constexpr int64_t kUnusedPlaceName = 2;
constexpr int64_t kNoParentName = 3;

Value* NameOfChild(Builder& b, Value* name, Value* label) {
  constexpr int64_t kOddScrambler = 0x5851F42D4C957F2D;
  Value* product = b.Mul(b.Add(b.Mul(name, kOddScrambler), label), kOddScrambler);
  return b.Add(product, b.Div(product, int64_t{1} << 29));
}

// Each is [batch, prefix], with the likeliest prefix first.
struct Beam {
  static Beam From(const Values& parts) {
    return {parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]};
  }
  Values Parts() const { return {total, ends_in_blank, ends_in_label, label, name, parent_name}; }

  Value* total;
  Value* ends_in_blank;
  Value* ends_in_label;
  // The last one. The empty prefix has the blank.
  Value* label;
  Value* name;
  Value* parent_name;
};

Value* PickInRows(Builder& b, Value* x, Value* places) {
  return b.Op("GatherElements", {x, places}, {{"axis", 1}});
}

Value* AsFlatTable(Builder& b, Value* table) { return b.Op("Flatten", {table}, {{"axis", 1}}); }

Value* CountOf(Builder& b, Value* flags, const Ints& axes) {
  return b.Reduce("ReduceSum", b.Cast(flags, DType::kFloat32), axes, false);
}

class BeamSearch {
 public:
  BeamSearch(Builder& b, Value* scores, int64_t width)
      : width_(width),
        classes_(scores->dim(2)),
        shape_{scores->dim(1), width},
        class_count_(b.Sizes(scores, {2})),
        blank_(b.Sub(class_count_, 1)),
        all_classes_(b.Iota(class_count_)),
        is_blank_(b.Equal(all_classes_, blank_)),
        places_(b.Iota(b.Vector({width}))) {}

  Beam Start(Builder& b, Value* scores) const;
  // A frame that changes no prefix.
  Value* CertainBlank(Builder& b, DType dtype) const {
    return b.Where(is_blank_, b.Scalar(dtype, 0), -kInfinity);
  }
  // Carries the next beam, and stacks the cell that each of its prefixes comes from.
  LoopStep Advance(Builder& b, const Beam& beam, Value* frame) const;
  // [frames, batch, paths]
  Value* TraceBack(Builder& outer, Value* choices, int64_t paths) const;

 private:
  // What a frame makes of a beam.
  struct Offers {
    Value* label;
    // The place of each prefix's parent; its own if the beam lacks that.
    Value* parent;
    // Each prefix as it is.
    Value* kept;
    // The table of prefixes that are not in the beam yet.
    Value* grown;
  };

  Values Best(Builder& b, Value* kept, Value* grown) const;
  Value* CountsAbove(Builder& b, const Offers& offers) const;
  Value* Barren(Builder& outer, const Offers& offers) const;
  Values Choose(Builder& outer, const Offers& offers) const;

  int64_t width_;
  Dim classes_;
  Dims shape_;
  Value* class_count_;
  Value* blank_;
  Value* all_classes_;
  Value* is_blank_;
  Value* places_;
};

Beam BeamSearch::Start(Builder& b, Value* scores) const {
  Value* shape = b.Concat({b.Sizes(scores, {1}), b.Vector({width_})});
  const auto for_all = [&](Value* x) { return b.Refine(b.Expand(x, shape), shape_); };
  Value* is_first = b.Equal(places_, 0);
  Value* never = b.Scalar(scores->dtype(), -kInfinity);
  Value* total = for_all(b.Where(is_first, 0, never));
  return {.total = total,
          .ends_in_blank = total,
          .ends_in_label = for_all(never),
          .label = for_all(blank_),
          .name = for_all(b.Where(is_first, kEmptyPrefixName, kUnusedPlaceName)),
          .parent_name = for_all(b.Vector({kNoParentName}))};
}

// The probabilities and the cells of the next beam.
Values BeamSearch::Best(Builder& b, Value* kept, Value* grown) const {
  Value* table = AsFlatTable(b, b.Where(is_blank_, b.Unsqueeze(kept, {2}), grown));
  const Values best = b.MultiOp("TopK", {table, b.Vector({width_})}, {{"axis", 1}}, 2);
  return {b.Refine(best[0], shape_), b.Refine(best[1], shape_)};
}

// [batch, i, j]: how many children of prefix i beat prefix j, by a binary search. Counts above the
// width are cut short.
Value* BeamSearch::CountsAbove(Builder& b, const Offers& offers) const {
  const int64_t most = classes_.is_static() ? std::min(width_, classes_.value()) : width_;
  const auto span = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(most + 1)));
  Value* length = b.Min(class_count_, width_);
  Value* sorted = b.MultiOp("TopK", {offers.grown, length}, {{"axis", 2}}, 2)[0];
  sorted = PaddedFrom(b, sorted, 2, b.Vector({1}), b.Sub(span - 1, length),
                      b.Scalar(sorted->dtype(), -kInfinity));
  Value* rivals = b.Unsqueeze(offers.kept, {1});
  Value* counts =
      b.Expand(b.Scalar(DType::kInt32, 0), b.Concat({b.ShapeOf(offers.kept), b.Vector({width_})}));
  for (int64_t step = span / 2; step > 0; step /= 2) {
    Value* probed = b.Op("GatherElements", {sorted, b.Add(counts, step)}, {{"axis", 2}});
    counts = b.Add(counts, b.Mul(b.Cast(b.Less(rivals, probed), DType::kInt32), step));
  }
  return b.Cast(counts, DType::kFloat32);
}

// TensorFlow tries the cells in order, and each that is good enough pushes the worst prefix out. If
// a prefix is out by the time its parent comes to its cell, it is wiped, and so has no children
// when its own turn comes. Which prefixes are barren thus depends on which earlier ones are. Each
// round settles at least one more, and two or three are usual.
Value* BeamSearch::Barren(Builder& outer, const Offers& offers) const {
  Value* own = outer.Unsqueeze(offers.kept, {2});
  Value* siblings =
      PickInRows(outer, offers.grown,
                 outer.Expand(outer.Unsqueeze(offers.parent, {2}), outer.ShapeOf(offers.grown)));
  Value* comes_sooner = outer.Less(all_classes_, outer.Unsqueeze(offers.label, {2}));
  Value* rivals =
      outer.Add(CountOf(outer, outer.Less(own, outer.Unsqueeze(offers.kept, {1})), {2}),
                CountOf(outer, outer.And(comes_sooner, outer.Less(own, siblings)), {2}));
  Value* precedes_parent =
      outer.Less(outer.Unsqueeze(places_, {1}), outer.Unsqueeze(offers.parent, {1}));
  Value* cousins =
      outer.Mul(CountsAbove(outer, offers), outer.Cast(precedes_parent, DType::kFloat32));
  Value* follows_parent = outer.Less(offers.parent, places_);

  const LoopBody round = [&](Builder& b, Value* /*iteration*/, const Values& carried) {
    Value* is_fertile = b.Not(carried[0]);
    Value* weights = b.Unsqueeze(b.Cast(is_fertile, DType::kFloat32), {1});
    Value* ahead = b.Add(rivals, b.Squeeze(b.Op("MatMul", {weights, cousins}), {1}));
    Value* is_tried = b.And(follows_parent, PickInRows(b, is_fertile, offers.parent));
    Value* is_barren = b.Refine(b.And(is_tried, b.Less(width_ - 1, ahead)), shape_);
    Value* changes = CountOf(b, b.Op("Xor", {is_barren, carried[0]}), {0, 1});
    return LoopStep{.carried = {is_barren}, .goes_on = b.Less(0, changes)};
  };
  Value* none = outer.Expand(outer.Scalar(DType::kBool, 0), outer.ShapeOf(offers.kept));
  return BuildLoop(outer, {.carried = {outer.Refine(none, shape_)}}, round)[0];
}

// Most frames choose no child of a prefix that could be barren, and then skip that search.
Values BeamSearch::Choose(Builder& outer, const Offers& offers) const {
  const Values best = Best(outer, offers.kept, offers.grown);
  Value* drops_out = outer.Less(offers.kept, outer.Slice(best[0], 1, width_ - 1, width_));
  Value* is_doubtful = outer.And(drops_out, outer.Less(offers.parent, places_));
  Value* doubts =
      CountOf(outer, PickInRows(outer, is_doubtful, outer.Div(best[1], class_count_)), {0, 1});
  return BuildIf(
      outer, outer.Less(0, doubts),
      [&](Builder& b) {
        Value* is_barren = b.Unsqueeze(Barren(b, offers), {2});
        return Best(b, offers.kept, b.Where(is_barren, -kInfinity, offers.grown));
      },
      [&](Builder& /*b*/) { return Values{best[0], best[1]}; });
}

LoopStep BeamSearch::Advance(Builder& b, const Beam& beam, Value* frame) const {
  // The last label can come again only after a blank.
  Value* grown = b.Where(b.Equal(b.Unsqueeze(beam.label, {2}), all_classes_),
                         b.Unsqueeze(beam.ends_in_blank, {2}), b.Unsqueeze(beam.total, {2}));
  grown = b.Add(grown, b.Unsqueeze(b.Where(is_blank_, -kInfinity, frame), {1}));

  // A prefix takes over the cell in which its parent grows into it. Others get an empty cell.
  Value* is_parent = b.Equal(b.Unsqueeze(beam.parent_name, {2}), b.Unsqueeze(beam.name, {1}));
  Value* numbered =
      b.Mul(b.Cast(is_parent, DType::kFloat32), b.Cast(b.Add(places_, 1), DType::kFloat32));
  Value* parent = b.Sub(b.Int64(b.Reduce("ReduceMax", numbered, {2}, false)), 1);
  Value* is_orphan = b.Less(parent, 0);
  parent = b.Where(is_orphan, places_, parent);
  Value* cell = b.Add(b.Mul(parent, class_count_), b.Where(is_orphan, blank_, beam.label));
  Value* flat = AsFlatTable(b, grown);
  Value* in_label = SumOfLogged(b, b.Add(beam.ends_in_label, PickInRows(b, frame, beam.label)),
                                PickInRows(b, flat, cell));
  Value* in_blank = b.Add(beam.total, b.Gather(frame, blank_, 1));
  Value* never = b.Expand(b.Scalar(frame->dtype(), -kInfinity), b.ShapeOf(cell));
  grown = b.Reshape(b.Op("ScatterElements", {flat, cell, never}, {{"axis", 1}}), b.ShapeOf(grown));

  const Values chosen = Choose(b, {beam.label, parent, SumOfLogged(b, in_blank, in_label), grown});
  Value* source = b.Div(chosen[1], class_count_);
  Value* label = b.Sub(chosen[1], b.Mul(source, class_count_));
  const auto if_kept = [&](Value* old, const Operand& otherwise) {
    return b.Where(b.Equal(label, blank_), PickInRows(b, old, source), otherwise);
  };
  Value* is_used = b.Less(-kInfinity, chosen[0]);
  Value* source_name = PickInRows(b, beam.name, source);
  const Beam next = {
      .total = chosen[0],
      .ends_in_blank = if_kept(in_blank, -kInfinity),
      .ends_in_label = if_kept(in_label, chosen[0]),
      .label = if_kept(beam.label, label),
      .name = b.Where(is_used, if_kept(beam.name, NameOfChild(b, source_name, label)),
                      kUnusedPlaceName),
      .parent_name = b.Where(is_used, if_kept(beam.parent_name, source_name), kNoParentName)};
  Values parts = next.Parts();
  for (Value*& part : parts) part = b.Refine(part, shape_);
  return {.carried = parts, .stacked = {chosen[1]}};
}

Value* BeamSearch::TraceBack(Builder& outer, Value* choices, int64_t paths) const {
  Value* frames = SizeAlong(outer, choices, 0);
  const LoopBody frame = [&](Builder& b, Value* iteration, const Values& carried) {
    Value* cell = PickInRows(b, b.Gather(choices, b.Sub(b.Sub(frames, 1), iteration)), carried[0]);
    return LoopStep{.carried = {b.Div(cell, class_count_)},
                    .stacked = {b.Binary("Mod", cell, class_count_)}};
  };
  Value* ends = outer.Expand(outer.Slice(places_, 0, 0, paths),
                             outer.Concat({outer.Sizes(choices, {1}), outer.Vector({paths})}));
  return Reversed(outer, BuildLoop(outer, {.trip_count = frames, .carried = {ends}}, frame)[1],
                  {0});
}

}  // namespace

BestPaths SearchBeams(Builder& b, Value* scores, Value* lengths, int64_t width, int64_t paths) {
  const BeamSearch search(b, scores, width);
  Value* is_in_time = b.Less(b.Unsqueeze(RowNumbers(b, scores), {1, 2}), b.Unsqueeze(lengths, {1}));
  Value* frames = b.Where(is_in_time, b.Op("LogSoftmax", {scores}, {{"axis", 2}}),
                          search.CertainBlank(b, scores->dtype()));
  // One frame at least, as a Loop without iterations loses the shape of what it stacks.
  Value* longest = b.Reduce("ReduceMax", b.Concat({lengths, b.Vector({1})}), {0}, false);
  const Values found =
      BuildLoop(b, {.trip_count = longest, .carried = search.Start(b, scores).Parts()},
                [&](Builder& body, Value* time, const Values& carried) {
                  return search.Advance(body, Beam::From(carried), body.Gather(frames, time));
                });
  return {b.Transpose(search.TraceBack(b, found.back(), paths), {2, 1, 0}),
          b.Slice(Beam::From(found).total, 1, 0, paths)};
}

}  // namespace tf2onnx
