#include "tf_ops/expansion_budget.h"

#include <algorithm>
#include <string>

#include "base/error.h"
#include "tf_ops/tensor_proto.h"

namespace tf2onnx {
namespace {

// A shorter list costs no more than a few nodes do.
constexpr int64_t kLongestFreeList = 16;

int64_t ListedCount(const tf::TensorProto& proto) {
  return std::max({proto.float_val_size(), proto.double_val_size(), proto.int_val_size(),
                   proto.int64_val_size(), proto.uint32_val_size(), proto.uint64_val_size(),
                   proto.half_val_size(), proto.bool_val_size(), proto.scomplex_val_size() / 2,
                   proto.dcomplex_val_size() / 2});
}

}  // namespace

void ExpansionBudget::SpendOn(const tf::TensorProto& constant) {
  if (!constant.tensor_content().empty()) return;
  const DType dtype = FromProto(constant.dtype());
  const bool is_text = dtype == DType::kString;
  const int64_t listed = is_text ? constant.string_val_size() : ListedCount(constant);
  int64_t width = is_text ? sizeof(std::string) : SizeOf(dtype);
  if (is_text && listed > 0) width += std::ssize(*constant.string_val().rbegin());
  // One number that fills the whole tensor is never written out.
  if (width == 0 || (listed <= 1 && !is_text)) return;

  const Ints shape = StaticShapeFromProto(constant.tensor_shape());
  const int64_t repeats = std::max<int64_t>(ElementCount(shape) - listed, 0);
  int64_t& left = is_text ? string_bytes_left_ : number_bytes_left_;
  if (repeats > left / width) {
    FailUnsupported("a constant of shape ", ToString(shape), " is too large: a model may fill ",
                    (is_text ? kMostRepeatedStringBytes : kMostRepeatedNumberBytes) >> 20,
                    " MiB by repeating the last value");
  }
  left -= repeats * width;
}

void ExpansionBudget::SpendOn(const tf::OpDef::ArgDef& argument, int64_t count) {
  if (argument.number_attr().empty() || count <= kLongestFreeList) return;
  if (count > tensors_left_) {
    FailUnsupported("its '", argument.number_attr(), "' of ", count, " is too large: a model may ",
                    "declare ", kMostDeclaredTensors, " tensors in this way");
  }
  tensors_left_ -= count;
}

}  // namespace tf2onnx
