#include "handlers/tensorflow/hashing/text_pieces.h"

#include <algorithm>
#include <functional>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "handlers/tensorflow/text/strings.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "ir/traversal.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

// Its one result holds only elements of its first input.
bool PicksFromFirstInput(const Node& node) {
  return MovesElements(node.op) ||
         IsOneOf(node.op, {"Compress", "Expand", "Gather", "GatherElements", "GatherND", "Identity",
                           "ReverseSequence", "Slice", "Tile"});
}

// The integers that a node writes in decimal, or null.
Value* IntegersWrittenBy(const Node* node) {
  const bool writes = node != nullptr && node->op == "Cast" && IsInteger(node->input(0)->dtype());
  return writes ? node->input(0) : nullptr;
}

bool JoinsStrings(const Node* node) {
  return node != nullptr && IsOneOf(node->op, {"Add", "StringConcat"});
}

// Follows strings back through everything that only hands them on, loops and branches too.
class OriginSearch {
 public:
  explicit OriginSearch(Builder& b) : b_(b) {}

  // Whether all of them start as constants or as int64.
  bool Run(const Value* text) {
    for (Visit(text); !pending_.empty();) {
      const Value* value = pending_.back();
      pending_.pop_back();
      if (!(value->producer() != nullptr ? FollowResult(*value) : FollowInput(*value)))
        return false;
    }
    return true;
  }

  std::set<std::string> constants;
  bool has_integers = false;

 private:
  void Visit(const Value* value) {
    if (value != nullptr && value->dtype() == DType::kString && seen_.insert(value).second)
      pending_.push_back(value);
  }

  bool FollowResult(const Value& value) {
    const Node& node = *value.producer();
    if (const Tensor* known = value.constant()) {
      constants.insert(known->strings().begin(), known->strings().end());
      return true;
    }
    if (const Value* integers = IntegersWrittenBy(&node)) {
      has_integers = true;
      return integers->dtype() != DType::kUInt64;
    }
    if (IsOneOf(node.op, {"If", "Loop"})) {
      FollowIntoRegions(node, value.index());
      return true;
    }
    const bool adds_blanks = node.op == "Pad" || node.op.starts_with("List");
    const bool scatters = node.op.starts_with("Scatter") && !node.attributes.Has("reduction");
    if (adds_blanks) constants.emplace();
    for (const Value* input : node.inputs()) Visit(input);
    return adds_blanks || scatters || PicksFromFirstInput(node) ||
           IsOneOf(node.op, {"Concat", "Split", "Unique", "Where"});
  }

  void FollowIntoRegions(const Node& node, int64_t output) {
    const bool is_loop = node.op == "Loop";
    for (const Graph* region : RegionsOf(node)) {
      owners_[region] = &node;
      Visit(region->outputs().at(is_loop ? 1 + output : output));
    }
    if (is_loop && kFirstCarried + output < OwnInputCount(node))
      Visit(node.input(kFirstCarried + output));
  }

  bool FollowInput(const Value& input) {
    const int64_t capture = input.index() - input.graph()->own_input_count();
    if (const auto owner = owners_.find(input.graph()); owner != owners_.end()) {
      if (capture >= 0) {
        Visit(CapturedBy(*owner->second, &input));
      } else {
        FollowIntoRegions(*owner->second, input.index() - kFirstCarried);
      }
      return true;
    }
    // A region that is still being built has no node yet.
    if (input.graph() != &b_.graph() || capture < 0 || capture >= std::ssize(b_.captures()))
      return false;
    Visit(b_.captures()[capture]);
    return true;
  }

  Builder& b_;
  std::vector<const Value*> pending_;
  ValueSet seen_;
  absl::flat_hash_map<const Graph*, const Node*> owners_;
};

// For strings that are mixed from several sources. The model looks them up, or parses them.
std::optional<TextPiece> ReadBack(Builder& b, Value* text) {
  OriginSearch origins(b);
  if (!origins.Run(text)) return std::nullopt;
  // An empty table would be no valid LabelEncoder.
  if (!origins.has_integers && origins.constants.empty()) origins.constants.emplace();
  TextPiece piece = {.table = {origins.constants.begin(), origins.constants.end()}};
  if (!piece.table.empty()) {
    piece.entries = b.Op("LabelEncoder", {text},
                         {{"keys_strings", piece.table},
                          {"values_int64s", Iota(0, std::ssize(piece.table))},
                          {"default_int64", -1}});
  }
  if (!origins.has_integers) return piece;
  if (piece.entries != nullptr) {
    text = b.Refine(b.Where(b.Less(piece.entries, 0), text, Text(b, "0")), text->type.shape);
  }
  piece.numbers = b.Int64(text);
  return piece;
}

void ChangeTensors(std::vector<TextPiece>& pieces, const std::function<Value*(Value*)>& change) {
  for (TextPiece& piece : pieces) {
    for (Value** tensor : {&piece.numbers, &piece.entries}) {
      if (*tensor != nullptr) *tensor = change(*tensor);
    }
  }
}

// Appends the pieces, and returns whether there are any. Where the strings have one source, their
// moves are repeated on integers, and the model needs no strings.
bool AddPieces(Builder& b, Value* text, int64_t& joins_left, std::vector<TextPiece>& pieces) {
  std::vector<const Node*> moves;
  const Value* source = text;
  while (source->producer() != nullptr && PicksFromFirstInput(*source->producer())) {
    moves.push_back(source->producer());
    source = moves.back()->input(0);
  }
  std::vector<TextPiece> own;
  if (const Tensor* known = source->constant()) {
    const Tensor entries = Tensor::FromInts(DType::kInt32, known->shape(), Iota(0, known->size()));
    own.push_back({nullptr, b.Constant(entries), known->strings()});
  } else if (Value* integers = IntegersWrittenBy(source->producer())) {
    own.push_back({integers});
  } else if (JoinsStrings(source->producer())) {
    for (Value* side : source->producer()->inputs()) {
      --joins_left;
      if (joins_left < 0 || !AddPieces(b, side, joins_left, own)) return false;
    }
    // The strings' own shape would keep their StringConcat, which needs opset 20.
    Value* front = b.Int64(own.front().any());
    Value* shape = b.ShapeOf(b.Add(front, b.Int64(own.back().any())));
    ChangeTensors(own, [&](Value* x) { return b.Expand(x, shape); });
  } else {
    const std::optional<TextPiece> piece = ReadBack(b, text);
    if (piece) pieces.push_back(*piece);
    return piece.has_value();
  }
  for (; !moves.empty(); moves.pop_back()) {
    const Node& move = *moves.back();
    ChangeTensors(own, [&](Value* x) {
      Values inputs = move.inputs();
      inputs[0] = x;
      return b.Refine(b.Op(move.op, inputs, move.attributes), move.output()->type.shape);
    });
  }
  std::ranges::move(own, std::back_inserter(pieces));
  return true;
}

}  // namespace

std::optional<std::vector<TextPiece>> PiecesOfText(Builder& b, Value* text) {
  // Each join counts twice. Joining strings with themselves doubles the pieces each time.
  int64_t joins_left = 64;
  std::vector<TextPiece> pieces;
  if (!AddPieces(b, text, joins_left, pieces)) return std::nullopt;
  return pieces;
}

}  // namespace tf2onnx
