// WHILE copies every variable that changes in each turn, so stacking into one tensor would take
// quadratic time. Instead a long Loop becomes nested WHILEs: the innermost writes the rows of a
// small block, and each of the others joins the blocks of the one inside it.
#include <algorithm>
#include <cmath>
#include <span>

#include "ir/match.h"
#include "ir/regions.h"
#include "legalize/spelling/control_flow.h"
#include "legalize/tflite/control_flow.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// Entering a WHILE costs as much as copying a block of about this many rows in each step.
constexpr int64_t kRowsOfBlock = 32;
// Up to this fixed count of steps, two WHILEs of fixed shapes do.
constexpr int64_t kMostStepsInTwoLevels = 4096;

// A type that DYNAMIC_UPDATE_SLICE and BROADCAST_TO both take.
DType TypeForStacking(DType dtype) {
  if (dtype == DType::kFloat16) return DType::kFloat32;
  if (dtype == DType::kUInt32) return DType::kInt64;
  return IsInteger(dtype) && SizeOf(dtype) < 4 ? DType::kInt32 : dtype;
}

Dim KnownSize(const Value* size) {
  const std::optional<Ints> known = ConstantInts(size);
  return known ? Dim(known->at(0)) : Dim();
}

Value* Int32Pair(Builder& b, Value* first, Value* second) {
  return b.Cast(b.Concat({AsVector(b, first), AsVector(b, second)}), DType::kInt32);
}

// Unlike an Expand, it never becomes a constant in the file.
Value* BroadcastToMatrix(Builder& b, Value* x, Value* rows, Value* columns) {
  return Emit(b, "BroadcastTo", {x, Int32Pair(b, rows, columns)},
              {x->dtype(), Dims{KnownSize(rows), KnownSize(columns)}});
}

// One stacked output. Until the loop ends it is a matrix, with a row for each step.
struct Stack {
  Value* Blank(Builder& b, Value* rows) const {
    return BroadcastToMatrix(b, b.Scalar(dtype, 0), rows, width);
  }
  Type TypeAt(const Dim& rows) const {
    return {dtype, Dims{rows, shape_variable ? Dim() : KnownSize(width)}};
  }
  // Gives a blank the width of the first rows that go into it.
  Value* Widened(Builder& b, Value* matrix, Value* rows) const {
    if (!shape_variable) return matrix;
    return BroadcastToMatrix(b, matrix, b.Sizes(matrix, {0}), b.Sizes(rows, {1}));
  }

  DType dtype;
  // The shape of a step's value, and its count of elements.
  Value* shape = nullptr;
  Value* width = nullptr;
  // Set if only a step can tell the shape. `shape` is then that for no steps, and `width` is 1.
  std::optional<size_t> shape_variable;
};

// A "state" is the count of steps so far, whether to go on, the carried values, and the shapes
// that only a step can tell. The private functions take one, and return the next and then a matrix
// for each stack.
class LoopSpeller {
 public:
  explicit LoopSpeller(const Spelling& s)
      : s_(s),
        body_(*RegionsOf(s.node)[0]),
        carried_count_(body_.own_input_count() - kFirstCarried),
        ends_early_(!IsCounted(s.node)) {
    Builder& b = s.b;
    Value* condition = s.node.optional_input(1);
    first_ = {b.Scalar(DType::kInt64, 0), condition ? condition : b.Scalar(DType::kBool, 1)};
    types_inside_ = types_after_ = TypesOf(first_);
    const Values inputs = body_.inputs();
    for (int64_t i = 0; i < carried_count_; ++i) {
      first_.push_back(s.input(kFirstCarried + i));
      types_inside_.push_back(inputs[kFirstCarried + i]->type);
      types_after_.push_back(s.node.output(i)->type);
    }
    for (const Value* result : body_.outputs()) result->rank();
    for (const Value* input : inputs) input->rank();
    for (const Value* item : std::span(body_.outputs()).subspan(1 + carried_count_)) AddStack(item);
  }

  Values Run() {
    Builder& b = s_.b;
    Value* limit = s_.node.optional_input(0);
    limit = limit != nullptr ? b.Max(limit, 0) : b.Scalar(DType::kInt64, INT64_MAX);
    const Dim count = KnownSize(limit);
    const bool has_fixed_blocks =
        stacks_.empty() || (count.is_static() && count.value() <= kMostStepsInTwoLevels);
    const Values last =
        has_fixed_blocks ? FillBlock(b, first_, limit, FixedBlocks(count)) : JoinBlocks(limit);
    Value* steps = AsVector(b, ends_early_ ? last[0] : limit);
    Values results(last.begin() + kFirstCarried, last.begin() + kFirstCarried + carried_count_);
    for (size_t i = 0; i < stacks_.size(); ++i) {
      const Stack& stack = stacks_[i];
      Value* rows = last[first_.size() + i];
      if (has_fixed_blocks) rows = b.Slice(rows, b.Vector({0}), steps, {0});
      Value* shape = stack.shape_variable ? last[*stack.shape_variable] : stack.shape;
      const Type& type = s_.node.output(std::ssize(results))->type;
      Value* sizes = s_.Int32(b.Concat({steps, shape}));
      results.push_back(Emit(b, "Reshape", {b.Cast(rows, type.dtype), sizes}, type));
    }
    return results;
  }

 private:
  void AddStack(const Value* item) {
    Builder& b = s_.b;
    Stack stack = {.dtype = TypeForStacking(item->dtype()), .width = b.Vector({1})};
    Values sizes = {b.Vector({})};
    for (const Dim& dim : item->dims()) {
      Value* size = SizeBeforeLoop(s_, dim);
      if (size == nullptr) stack.shape_variable = first_.size();
      sizes.push_back(size != nullptr ? size : b.Vector({0}));
      stack.width = b.Mul(stack.width, sizes.back());
    }
    stack.shape = b.Concat(sizes);
    if (stack.shape_variable) {
      stack.width = b.Vector({1});
      first_.push_back(stack.shape);
      types_inside_.push_back(stack.shape->type);
      types_after_.push_back(stack.shape->type);
    }
    stacks_.push_back(stack);
  }

  // The rows of a block at each level, from the outermost.
  Values FixedBlocks(const Dim& count) const {
    const auto scalar = [&](int64_t rows) { return s_.b.Scalar(DType::kInt64, rows); };
    const int64_t steps = stacks_.empty() ? 1 : std::max<int64_t>(count.value(), 1);
    if (steps <= 2 * kRowsOfBlock) return {scalar(steps)};
    const int64_t most_rows = std::max<int64_t>(kRowsOfBlock, std::llround(std::sqrt(steps)));
    const int64_t blocks = (steps + most_rows - 1) / most_rows;
    const int64_t rows = (steps + blocks - 1) / blocks;
    return {scalar(blocks * rows), scalar(rows)};
  }

  WhileStart StartFrom(const Values& state, Value* end) const {
    return {state, types_inside_, types_after_, end, ends_early_};
  }

  static void AddVariable(WhileStart& start, Value* first, const Type& type) {
    start.variables.push_back(first);
    start.types_inside.push_back(type);
    start.types_after.push_back(type);
  }

  Values StateAmong(const Values& variables) const {
    return {variables.begin(), variables.begin() + std::ssize(first_)};
  }

  // Moves the Loop's body into the graph of `b`.
  Values Step(Builder& b, const Values& state) {
    for (Value* input : body_.inputs()) {
      if (input->uses().empty()) continue;
      Value* outside = CapturedBy(s_.node, input);
      Value* own = outside != nullptr ? b.Local(WithOwnLevels(b, outside)) : state[input->index()];
      if (own->constant() == nullptr) own->type = input->type;
      own->name = input->name;
      if (input->elements) own->elements = input->elements;
      input->ReplaceUsesWith(own);
    }
    const Values results = body_.outputs();
    body_.results().SetInputs({});
    b.graph().TakeNodes(body_);

    Values next = {b.Add(state[0], 1), ends_early_ ? results[0] : state[1]};
    for (int64_t i = 0; i < carried_count_; ++i) {
      // WHILE overlooks that a first size changes between 0 and 1, unless the body is dynamic.
      Value* value = results[1 + i];
      const bool may_grow =
          value->rank() > 0 && !value->dim(0).SameAs(state[kFirstCarried + i]->dim(0));
      next.push_back(may_grow ? ShapedAtRun(b, value, b.Cast(b.Min(state[0], 0), DType::kInt32))
                              : value);
    }
    Values rows;
    for (const Stack& stack : stacks_) {
      Value* item = results[1 + carried_count_ + std::ssize(rows)];
      if (stack.shape_variable) next.push_back(b.ShapeOf(item));
      rows.push_back(Emit(b, "Reshape",
                          {b.Cast(item, stack.dtype), b.Cast(b.Vector({1, -1}), DType::kInt32)},
                          stack.TypeAt(1)));
    }
    return Chained<Value*>({next, rows});
  }

  // Runs the steps up to `end`. They fill the first rows of matrices that have sizes[0] rows; the
  // other sizes are those of the blocks inside.
  Values FillBlock(Builder& b, const Values& state, Value* end, const Values& sizes) {
    WhileStart start = StartFrom(state, end);
    for (const Stack& stack : stacks_)
      AddVariable(start, stack.Blank(b, sizes[0]), stack.TypeAt(KnownSize(sizes[0])));
    Value* corner = b.Cast(b.Vector({0, 0}), DType::kInt32);
    if (!stacks_.empty()) AddVariable(start, corner, corner->type);
    Value* stride = Int32Pair(b, sizes.size() > 1 ? sizes[1] : b.Vector({1}), b.Vector({0}));
    return EmitWhile(b, start, [&](Builder& inner, const Values& now) {
      Values next = sizes.size() == 1 ? Step(inner, StateAmong(now))
                                      : FillBlock(inner, StateAmong(now),
                                                  inner.Min(end, inner.Add(now[0], sizes[1])),
                                                  {sizes.begin() + 1, sizes.end()});
      next.resize(first_.size() + stacks_.size());
      for (size_t i = first_.size(); i < next.size(); ++i) {
        Value* matrix = stacks_[i - first_.size()].Widened(inner, now[i], next[i]);
        next[i] = Emit(inner, "DynamicUpdateSlice", {matrix, next[i], now.back()}, matrix->type);
      }
      if (!stacks_.empty()) next.push_back(inner.Add(now.back(), stride));
      return next;
    });
  }

  // For any count of steps. Each of the three levels takes about its cube root of turns. If the
  // loop may end early, the steps so far stand in for the count.
  Values JoinBlocks(Value* limit) {
    WhileStart start = StartFrom(first_, limit);
    for (const Stack& stack : stacks_)
      AddVariable(start, stack.Blank(s_.b, s_.b.Vector({0})), stack.TypeAt(Dim()));
    return EmitWhile(s_.b, start, [&](Builder& b, const Values& now) {
      Value* expected = ends_early_ ? b.Max(now[0], kRowsOfBlock) : limit;
      Value* root = b.Int64(b.Binary("Pow", b.Cast(expected, DType::kFloat32), 1.0 / 3));
      Value* side = b.Max(root, kRowsOfBlock);
      Value* steps = b.Min(b.Min(b.Sub(limit, now[0]), expected), b.Mul(side, side));
      Value* rows = b.Min(side, steps);
      Value* room = b.Add(steps, b.Binary("Mod", b.Op("Neg", {steps}), rows));
      Values next = FillBlock(b, StateAmong(now), b.Add(now[0], steps), {room, rows});
      next.resize(now.size());
      Value* filled = AsVector(b, b.Sub(next[0], now[0]));
      for (size_t i = first_.size(); i < next.size(); ++i) {
        next[i] = b.Concat({stacks_[i - first_.size()].Widened(b, now[i], next[i]),
                            b.Slice(next[i], b.Vector({0}), filled, {0})});
      }
      return next;
    });
  }

  const Spelling& s_;
  Graph& body_;
  int64_t carried_count_;
  bool ends_early_;
  Values first_;
  std::vector<Type> types_inside_;
  std::vector<Type> types_after_;
  std::vector<Stack> stacks_;
};

}  // namespace

Values SpellTfliteLoop(const Spelling& s) { return LoopSpeller(s).Run(); }

}  // namespace tf2onnx
