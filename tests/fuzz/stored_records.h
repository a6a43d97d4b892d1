#pragma once

#include <string>
#include <string_view>
#include <vector>

// A checkpoint as a list of records, written with right checksums so that a fuzzer gets past them.
namespace tf2onnx {

// The fields of a record. A bundle's entry has its tensor with it: the bytes for the shard, or the
// elements of a string tensor.
enum RecordField { kRecordKey = 1, kRecordValue, kRecordBytes, kRecordString };

// These write scratch files, and return the prefix's full path.
std::string WriteBundle(const std::string& prefix, const std::vector<std::string>& records);
std::string WriteV1Checkpoint(const std::string& prefix, const std::vector<std::string>& records);

}  // namespace tf2onnx
