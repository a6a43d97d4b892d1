#include "handlers/keras/preprocessing/parts.h"

namespace tf2onnx {

Value* NumbersAsGiven(LayerCall& call) {
  const Argument given = call.argument(0, "inputs");
  if (given.json().is_object() && !given.is_tensor())
    FailUnsupported("its input is a dict, as for boxes or labels; give it only the images");
  Value* x = given.tensor();
  if (!IsNumberOrBool(x->dtype())) FailInvalid("it takes numbers, not ", ToString(x->type));
  return x;
}

Value* ImagesInComputeType(LayerCall& call) {
  Value* x = NumbersAsGiven(call);
  const DType dtype = call.policy().compute;
  if (!IsNumberOrBool(dtype)) FailUnsupported("its dtype must be one of numbers");
  return call.version().IsAtLeast(2, 8) ? call.builder().Cast(x, dtype) : call.Autocast(x);
}

int64_t SizeSetting(const Argument& setting, int64_t most) {
  const int64_t size = setting.integer();
  if (size < 1 || size > most) setting.Reject(absl::StrCat("between 1 and ", most));
  return size;
}

Value* AsChannelsLastBatch(LayerCall& call, Value* x, const std::function<Value*(Value*)>& step) {
  Builder& b = call.builder();
  if (x->rank() != 3 && x->rank() != 4) FailInvalid("it takes images, not ", ToString(x->type));
  call.Ignore({"bounding_box_format"});
  const bool is_first =
      call.setting("data_format").one_of({"channels_last", "channels_first"}) == "channels_first";
  Value* images = x->rank() == 3 ? b.Unsqueeze(x, {0}) : x;
  images = is_first ? b.Transpose(step(b.Transpose(images, ToChannelsLast(4))), ToChannelsFirst(4))
                    : step(images);
  return x->rank() == 3 ? b.Squeeze(images, {0}) : images;
}

}  // namespace tf2onnx
