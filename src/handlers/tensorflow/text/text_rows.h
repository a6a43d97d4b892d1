#pragma once

#include <string>

#include "handlers/node_context.h"

// Splitting strings into pieces, and joining pieces. The work is in proportion to the text, also if
// one string is far longer than the others.
namespace tf2onnx {

// A row of pieces for each of some strings.
struct TextRows {
  Value* pieces;
  // Where each row begins among the pieces, and then their count.
  Value* splits;
};

// The number of pieces in each row.
Value* PieceCounts(Builder& b, Value* splits);
// True for all pieces but the last of each row. No row is empty.
Value* HasSuccessor(Builder& b, const TextRows& rows);
// The rows with only the pieces for which `kept` is true.
TextRows KeptPieces(Builder& b, const TextRows& rows, Value* kept);
TextRows NonEmptyPieces(Builder& b, const TextRows& rows);

// Splits each string of a vector. An empty one gives one empty piece. The separator is not empty,
// and `most_splits` is negative for no limit.
TextRows SplitAt(Builder& b, Value* texts, const std::string& separator, int64_t most_splits = -1);
// The same in fewer nodes, for a vector of one string that is not empty.
Value* PiecesOfOne(Builder& b, Value* text, const std::string& separator);

// A vector with one string for each row.
Value* JoinedRows(NodeContext& node, const TextRows& rows, const std::string& separator = "");
// A vector of at least one string, as a vector of one.
Value* AllJoined(Builder& outer, Value* texts);

}  // namespace tf2onnx
