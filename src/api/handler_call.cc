#include "api/handler_call.h"

#include <algorithm>
#include <atomic>

namespace tf2onnx {
namespace {

// Tells a tensor that a handler kept from an earlier call.
uint64_t NextSerial() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

void RequirePlainTensors(const NodeContext& node) {
  const Node& source = node.source();
  const auto is_plain = [](const Value* x) { return !x->type.list && ExistsInOnnx(x->dtype()); };
  if (!std::ranges::all_of(node.inputs(), is_plain) ||
      std::ranges::any_of(source.inputs(), IsComplex, &Value::dtype) ||
      std::ranges::any_of(source.outputs(), IsComplex, &Value::dtype)) {
    FailUnsupported("its handler can work only on real tensors of known types");
  }
}

absl::StatusOr<TensorRefs> CallCatching(const OpHandler& handler, HandlerContext& context) {
  try {
    return handler(context);
  } catch (const std::exception& error) {
    return absl::UnknownError(error.what());
  } catch (...) {
    return absl::UnknownError("it threw an exception");
  }
}

}  // namespace

HandlerCall::HandlerCall(NodeContext& node) : node_(node), serial_(NextSerial()) {}

Values HandlerCall::Run(const OpHandler& handler) {
  RequirePlainTensors(node_);
  HandlerContext context(*this);
  const absl::StatusOr<TensorRefs> tensors = CallCatching(handler, context);
  Values results = Try([&] {
    if (!tensors.ok()) FailUnsupported(tensors.status().message());
    return ResultsOf(*tensors);
  });
  if (failure_) Fail(failure_->kind(), failure_->what());
  return results;
}

// The file shows only those outputs of an undeclared op that are read, so there may be more.
Values HandlerCall::ResultsOf(const TensorRefs& tensors) const {
  if (tensors.empty()) FailUsage("it gave no tensor");
  Values results;
  for (int64_t i = 0; i < std::min(std::ssize(tensors), node_.output_count()); ++i) {
    results.push_back(ValueOf(tensors[i]));
    const DType declared = StorageType(node_.output_dtype(i));
    if (declared != DType::kUnknown && declared != results[i]->dtype()) {
      FailUsage("it gave ", NameOf(results[i]->dtype()), " for output ", i, ", which is ",
                NameOf(declared));
    }
  }
  return results;
}

TensorRef HandlerCall::Lend(Value* value) {
  lent_.push_back(value);
  return {serial_, lent_.size() - 1};
}

Value* HandlerCall::OptionalValue(TensorRef tensor) const {
  if (tensor.call_ == 0) return nullptr;
  if (tensor.call_ != serial_) FailUsage("it used a tensor from an earlier call");
  return lent_[tensor.index_];
}

Value* HandlerCall::ValueOf(TensorRef tensor) const {
  Value* value = OptionalValue(tensor);
  if (value == nullptr) FailUsage("it used an empty TensorRef");
  return value;
}

// Whatever went wrong, the model's file is not to blame, and neither are we.
void HandlerCall::Record(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  if (ours != nullptr && ours->kind() == ErrorKind::kWrongOpset) {
    failure_ = *ours;
  } else {
    failure_ = Error(ErrorKind::kUnsupported, absl::StrCat("its handler failed: ", error.what()));
  }
}

CustomOps WithHandlers(CustomOps custom, const std::map<std::string, OpHandler>& handlers) {
  for (const auto& [op, handler] : handlers) {
    if (!handler) FailUsage("the handler for ", op, " is empty");
    if (custom.domain_by_op.contains(op))
      FailUsage(op, " is in both `handlers` and `custom_ops`; take it out of one");
    custom.handler_by_op[op] = [&handler](NodeContext& node) {
      return HandlerCall(node).Run(handler);
    };
  }
  return custom;
}

}  // namespace tf2onnx
