#include "emitter/tflite/buffers.h"

#include "base/checked_math.h"
#include "emitter/weight_stream.h"

namespace tf2onnx {
namespace {

// Kernels read weights with vector instructions, straight from the mapped file. They may also read
// a little past the end, so the file ends with this many spare bytes.
constexpr int64_t kWeightAlignment = 64;
constexpr int64_t kLengthSize = sizeof(flatbuffers::uoffset_t);

// Where a weight starts that follows `end`. It leaves room for a vector's length.
int64_t StartAfter(int64_t end) {
  return CheckedAdd(end, kLengthSize + kWeightAlignment - 1) / kWeightAlignment * kWeightAlignment;
}

}  // namespace

TfliteBuffers::TfliteBuffers(flatbuffers::FlatBufferBuilder& out, bool are_outside)
    : out_(out), are_outside_(are_outside), tables_({tflite::CreateBuffer(out)}) {}

uint32_t TfliteBuffers::IndexOf(const Tensor& tensor) {
  if (tensor.size() == 0) return 0;
  const auto [entry, is_new] = indices_.emplace(tensor.Reshaped({tensor.size()}), tables_.size());
  if (!is_new) return entry->second;
  if (tensor.is_small()) {
    out_.ForceVectorAlignment(tensor.byte_size(), 1, sizeof(int64_t));
    uint8_t* place = nullptr;
    const auto data = out_.CreateUninitializedVector(tensor.byte_size(), &place);
    tensor.CopyTo(reinterpret_cast<char*>(place));
    tables_.push_back(tflite::CreateBuffer(out_, data));
  } else {
    // The builder leaves out a field that is 0, so each gets a stand-in.
    tables_.push_back(are_outside_
                          ? tflite::CreateBuffer(out_, 0, /*offset=*/1, tensor.byte_size())
                          : tflite::CreateBuffer(out_, out_.CreateVector(std::vector<uint8_t>())));
    weights_.push_back({tensor, tables_.back()});
  }
  return entry->second;
}

int64_t TfliteBuffers::FileSize() const {
  int64_t end = out_.GetSize();
  for (const Weight& weight : weights_)
    end = CheckedAdd(StartAfter(end), weight.tensor.byte_size());
  return CheckedAdd(end, kWeightAlignment);
}

void TfliteBuffers::PointAt(const Weight& weight, int64_t start) {
  auto* table =
      reinterpret_cast<flatbuffers::Table*>(GetMutableTemporaryPointer(out_, weight.table));
  if (are_outside_) {
    table->SetField<uint64_t>(tflite::Buffer::VT_OFFSET, start);
    return;
  }
  uint8_t* field = table->GetAddressOf(tflite::Buffer::VT_DATA);
  const int64_t distance = start - kLengthSize - (field - out_.GetBufferPointer());
  flatbuffers::WriteScalar(field, static_cast<flatbuffers::uoffset_t>(distance));
}

void TfliteBuffers::WriteFile(AtomicFile& file, const Log& log) {
  std::vector<FramedWeight> framed;
  int64_t end = out_.GetSize();
  for (const Weight& weight : weights_) {
    const int64_t start = StartAfter(end);
    PointAt(weight, start);
    std::string prefix(start - end - kLengthSize, '\0');
    const auto length = static_cast<flatbuffers::uoffset_t>(weight.tensor.byte_size());
    prefix.append(reinterpret_cast<const char*>(&length), kLengthSize);
    framed.push_back({prefix, weight.tensor});
    end = start + weight.tensor.byte_size();
  }
  file.Reserve(FileSize());
  file.Write({reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()});
  StreamWeights(framed, log, [&](std::string_view bytes) { file.Write(bytes); });
  file.Write(std::string(kWeightAlignment, '\0'));
}

}  // namespace tf2onnx
