// A rotary embedding turns pairs of a head's elements by an angle that depends on the position:
//
//   x * [cos, cos] + [-second_half(x), first_half(x)] * [sin, sin]

#include <algorithm>
#include <array>

#include "ir/axes.h"
#include "ir/pattern.h"
#include "onnx_ops/slice_bounds.h"
#include "optimizer/algebra/fusion.h"
#include "optimizer/fusion/heads.h"
#include "optimizer/fusion/passes.h"

namespace tf2onnx {
namespace {

using Halves = std::array<Value*, 2>;

bool IsLastAxis(const Node& node, const Value* x, int64_t from_end = 1) {
  return x->has_rank() && x->rank() >= from_end &&
         NormalizeAxis(node.attributes.GetOr<int64_t>("axis", 0), x->rank()) ==
             x->rank() - from_end;
}

// Matches two equally large parts that follow each other along the last axis. keras-hub stacks them
// and reshapes; then they keep their added axis.
std::optional<Halves> MatchHalves(const Value* whole) {
  if (!whole->has_rank() || whole->rank() == 0) return std::nullopt;
  const Node* reshape = MadeBy(whole, "Reshape");
  const Node* concat = MadeBy(reshape != nullptr ? reshape->input(0) : whole, "Concat");
  if (concat == nullptr || concat->inputs().size() != 2 ||
      !IsLastAxis(*concat, concat->output(), reshape != nullptr ? 2 : 1)) {
    return std::nullopt;
  }
  const Halves halves = {concat->input(0), concat->input(1)};
  const auto is_half = [&](const Value* part) {
    return part->has_rank() && (part->dim(-1) * 2).SameAs(whole->dim(-1)) &&
           (reshape == nullptr || part->dim(-2).Is(1));
  };
  return std::ranges::all_of(halves, is_half) ? std::optional(halves) : std::nullopt;
}

// Whether `part` is the first (0) or the second (1) half of the last axis of x.
bool IsHalfOf(const Value* part, int which, const Value* x) {
  const Node* node = part->producer();
  if (node == nullptr || node->optional_input(0) != x || !part->has_rank()) return false;
  const int64_t half = x->dim(-1).value() / 2;
  if (!SameDims(part->dims(), {x->dim(0), x->dim(1), x->dim(2), half})) return false;
  if (node->op == "Split")
    return node->output_count() == 2 && IsLastAxis(*node, x) && part->index() == which;
  const auto slices = node->op == "Slice" ? ConstantSlices(*node) : std::nullopt;
  return slices && std::ranges::all_of(*slices, [&](const AxisSlice& slice) {
           const bool is_last = NormalizeAxis(slice.axis, 4) == 3;
           return slice.step == 1 && (!is_last || Resolve(slice, 2 * half).first == which * half);
         });
}

bool IsTurned(const Value* turned, const Value* x) {
  using namespace pattern;
  const std::optional<Halves> halves = MatchHalves(turned);
  if (!halves || !SameDims(turned->dims(), x->dims())) return false;
  Value* first = nullptr;
  Value* second = nullptr;
  return Optional("Unsqueeze", Op("Neg", Any(second)))((*halves)[0]) &&
         Optional("Unsqueeze", Any(first))((*halves)[1]) && IsHalfOf(first, 0, x) &&
         IsHalfOf(second, 1, x);
}

// Whether the two halves of the last axis are known to be equal.
bool RepeatsItsHalf(const Value* table, int steps_left = 4) {
  if (!table->has_rank() || table->rank() == 0 || !table->dim(-1).is_static()) return false;
  if (const Tensor* tensor = table->constant()) {
    const Bytes bytes = tensor->Read();
    const size_t half = tensor->shape().back() / 2 * SizeOf(tensor->dtype());
    for (std::string_view rest = bytes.view(); !rest.empty(); rest.remove_prefix(2 * half)) {
      if (rest.substr(0, half) != rest.substr(half, half)) return false;
    }
    return true;
  }
  if (const std::optional<Halves> halves = MatchHalves(table)) return (*halves)[0] == (*halves)[1];
  const Node* node = table->producer();
  if (node == nullptr || steps_left == 0 ||
      !IsOneOf(node->op, {"Cos", "Reshape", "Sin", "Unsqueeze"})) {
    return false;
  }
  const Value* above = node->input(0);
  return above->has_rank() && above->rank() > 0 && above->dim(-1).SameAs(table->dim(-1)) &&
         RepeatsItsHalf(above, steps_left - 1);
}

struct Rotation {
  Value* x;
  Value* cos;
  Value* sin;
};

std::optional<Rotation> MatchRotation(const Node& add) {
  for (const int side : {0, 1}) {
    const Node* straight = MadeOnlyForOneUserBy(add.input(side), "Mul");
    const Node* across = MadeOnlyForOneUserBy(add.input(1 - side), "Mul");
    if (straight == nullptr || across == nullptr) return std::nullopt;
    for (const int i : {0, 1}) {
      Value* x = straight->input(i);
      if (!x->has_rank() || x->rank() != 4 || !x->dim(3).is_static() || x->dim(3).Is(0)) continue;
      for (const int j : {0, 1}) {
        if (IsTurned(across->input(j), x))
          return Rotation{x, straight->input(1 - i), across->input(1 - j)};
      }
    }
  }
  return std::nullopt;
}

Value* AsRotaryEmbedding(Builder& b, const Node& node, int opset, WhyNot& why_not) {
  const std::optional<Rotation> rotation = node.op == "Add" ? MatchRotation(node) : std::nullopt;
  if (!rotation) return nullptr;
  Value* x = rotation->x;
  if (opset < 23) return why_not("RotaryEmbedding needs opset 23");
  if (x->dtype() != DType::kFloat32) return why_not("the rotation is not float32");
  Values tables = {rotation->cos, rotation->sin};
  for (Value*& table : tables) {
    if (!table->has_rank() || table->rank() == 0 || table->rank() > 4 ||
        !table->dim(-1).SameAs(x->dim(3)) || !RepeatsItsHalf(table)) {
      return why_not("the two halves of a head may be turned by different angles");
    }
    table = b.Unsqueeze(table, Iota(0, 4 - table->rank()));
  }
  const auto is_head_axis = [&](int64_t axis) {
    return x->dim(axis).is_static() && !x->dim(axis).Is(0) && tables[0]->dim(axis).Is(1) &&
           tables[1]->dim(axis).Is(1);
  };
  const bool is_split = is_head_axis(2);
  if (!is_split && !is_head_axis(1)) return why_not("the angles differ from head to head");
  const int64_t length_axis = is_split ? 1 : 2;
  for (const Value* table : tables) {
    for (const int64_t axis : {int64_t{0}, length_axis}) {
      if (x->dim(axis).Is(1) && !table->dim(axis).Is(1))
        return why_not("the angles may be for more positions than the input has");
    }
  }

  // The op takes one half of each table, as [batch, length, size / 2], and does not broadcast it.
  const int64_t half = x->dim(3).value() / 2;
  Value* input = is_split ? WithHeadsJoined(b, x) : x;
  Value* shape = b.Concat({b.Sizes(input, {0, length_axis}), b.Vector({half})});
  for (Value*& table : tables)
    table = b.Expand(b.Squeeze(b.Slice(table, 3, 0, half), {3 - length_axis}), shape);
  const int64_t heads = x->dim(3 - length_axis).value();
  Value* y = b.Raw("RotaryEmbedding", {input, tables[0], tables[1]},
                   is_split ? Attributes{{"num_heads", heads}} : Attributes{}, {input->type})
                 ->output();
  return is_split ? WithHeadsSplit(b, y, heads) : y;
}

}  // namespace

bool FuseRotaryEmbedding(Graph& graph, int opset, const Log& log) {
  return FuseAndTidy(graph, "fuse-rotary", log, [&](Builder& b, const Node& node, WhyNot& why_not) {
    return AsRotaryEmbedding(b, node, opset, why_not);
  });
}

}  // namespace tf2onnx
