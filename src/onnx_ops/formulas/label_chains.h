#pragma once

#include "onnx_ops/builder.h"

// The sums over alignments behind the CTC loss. Probabilities are logarithms throughout.
namespace tf2onnx {

// log(exp(x) + exp(y)). Either may be -infinity.
Value* SumOfLogged(Builder& b, Value* x, Value* y);

// Each sequence's labels, with a blank before, between and after them. An alignment starts in one
// of the first two states, and in each frame stays, moves on, or skips a blank.
struct LabelChains {
  // [batch, states]: the class of each state.
  Value* classes;
  // [time, batch, states]: the probability of that class.
  Value* emissions;
  // [batch]: the labels and the frames that count.
  Value* label_counts;
  Value* frame_counts;
  // Whether a label may last for several frames. Equal labels then need a blank between them.
  bool labels_last = true;
  // The weight of an alignment that does not end with the last label or the blank after it.
  double unfinished;
};

// [batch]: the probability of the labels.
Value* ChainLikelihoods(Builder& b, const LabelChains& chains);

struct ChainVisits {
  Value* likelihoods;
  // [time, batch, states]: the probability of the alignments that are in a state at a time.
  Value* visits;
};
ChainVisits VisitsOfChains(Builder& b, const LabelChains& chains);

}  // namespace tf2onnx
