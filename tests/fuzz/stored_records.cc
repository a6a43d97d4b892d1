#include "fuzz/stored_records.h"

#include <algorithm>

#include "base/checksum.h"
#include "base/file_system.h"
#include "fuzz/harness.h"
#include "fuzz/wire_mutator.h"
#include "harness/table_writer.h"
#include "tf_checkpoint.pb.h"

namespace tf2onnx {
namespace {

// Appends the record's tensor. An offset or size that the entry has itself stays, however wrong.
void AddTensor(const std::string& record, tf::BundleEntryProto& entry, std::string& shard) {
  std::string lengths;
  std::string summed_lengths;
  std::string bytes = Payload(record, kRecordBytes);
  for (const std::string& element : Payloads(record, kRecordString)) {
    lengths += Varint(element.size());
    summed_lengths += Fixed32(element.size());
    bytes += element;
  }
  if (!lengths.empty()) bytes = Fixed32(Masked(Checksum(summed_lengths))) + bytes;
  if (entry.offset() == 0) entry.set_offset(std::ssize(shard));
  if (entry.size() == 0) entry.set_size(std::ssize(lengths) + std::ssize(bytes));
  shard += lengths + bytes;
  if (lengths.empty()) {
    bytes = shard.substr(std::min<size_t>(entry.offset(), shard.size()), entry.size());
  }
  entry.set_crc32c(Masked(Checksum(summed_lengths + bytes)));
}

}  // namespace

std::string WriteBundle(const std::string& prefix, const std::vector<std::string>& records) {
  std::map<std::string, std::string> table;
  std::string shard;
  for (const std::string& record : records) {
    const std::string key = Payload(record, kRecordKey);
    std::string& value = table[key] = Payload(record, kRecordValue);
    if (tf::BundleEntryProto entry; !key.empty() && entry.ParseFromString(value)) {
      AddTensor(record, entry, shard);
      value = entry.SerializeAsString();
    }
  }
  WriteScratchFile(prefix + ".index", TableOf(table));
  WriteScratchFile(prefix + ".data-00000-of-00001", shard);
  return JoinPath(ScratchFolder(), prefix);
}

std::string WriteV1Checkpoint(const std::string& prefix, const std::vector<std::string>& records) {
  std::map<std::string, std::string> table;
  for (const std::string& record : records) {
    table[Payload(record, kRecordKey)] = Payload(record, kRecordValue);
  }
  return WriteScratchFile(prefix, TableOf(table));
}

}  // namespace tf2onnx
