#include "fuzz/wire_mutator.h"

#include <algorithm>
#include <random>

#include "google/protobuf/unknown_field_set.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tf2onnx {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

class WireMutator {
 public:
  explicit WireMutator(unsigned seed) : random_(seed) {}

  void Mutate(std::string& bytes, int depth = 0) {
    constexpr int kDeepest = 40;
    UnknownFieldSet fields;
    if (depth > kDeepest || Below(30) == 0 || !fields.ParseFromString(bytes)) {
      MutateBytes(bytes);
      return;
    }
    if (fields.empty() || Below(25) == 0) {
      AddField(fields);
    } else {
      ChangeField(fields, static_cast<int>(Below(fields.field_count())), depth);
    }
    if (!fields.SerializeToString(&bytes)) bytes.clear();
  }

 private:
  uint64_t Below(uint64_t bound) { return random_() % bound; }

  // Small numbers, and those around powers of two, of either sign.
  uint64_t EdgeNumber() {
    const uint64_t number = Below(2) == 0 ? Below(25) : (uint64_t{1} << Below(64)) + Below(3) - 1;
    return Below(5) == 0 ? -number : number;
  }

  static void MutateBytes(std::string& bytes) {
    constexpr size_t kGrowth = 32;
    const size_t size = bytes.size();
    bytes.resize(size + kGrowth);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  }

  void AddField(UnknownFieldSet& fields) {
    const int number = 1 + static_cast<int>(Below(Below(4) == 0 ? 60 : 10));
    if (Below(2) == 0) {
      fields.AddVarint(number, EdgeNumber());
    } else {
      fields.AddLengthDelimited(number, "");
    }
  }

  void ChangeField(UnknownFieldSet& fields, int index, int depth) {
    UnknownField& field = *fields.mutable_field(index);
    const uint64_t choice = Below(25);
    if (choice == 0) {
      fields.DeleteSubrange(index, 1);
    } else if (choice == 1) {
      UnknownFieldSet copies;
      for (uint64_t left = Below(8) == 0 ? Below(100) : 1; left > 0; --left) copies.AddField(field);
      fields.MergeFrom(copies);
    } else if (field.type() == UnknownField::TYPE_VARINT) {
      field.set_varint(Below(3) == 0 ? field.varint() + Below(5) - 2 : EdgeNumber());
    } else if (field.type() == UnknownField::TYPE_FIXED32) {
      field.set_fixed32(random_());
    } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      std::string payload(field.length_delimited());
      Mutate(payload, depth + 1);
      field.set_length_delimited(payload);
    }
  }

  std::mt19937_64 random_;
};

}  // namespace

size_t MutateMessage(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::string bytes(reinterpret_cast<const char*>(data), size);
  WireMutator(seed).Mutate(bytes);
  if (bytes.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(bytes, data);
  return bytes.size();
}

std::vector<std::string> Payloads(std::string_view message, int number) {
  std::vector<std::string> payloads;
  UnknownFieldSet fields;
  if (!fields.ParseFromString(message)) return payloads;
  for (int i = 0; i < fields.field_count(); ++i) {
    const UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      payloads.emplace_back(field.length_delimited());
    }
  }
  return payloads;
}

std::string Payload(std::string_view message, int number) {
  const std::vector<std::string> payloads = Payloads(message, number);
  return payloads.empty() ? "" : payloads.back();
}

}  // namespace tf2onnx
