// Checkpoints of both formats: their tables, entries, shards and slices.
#include "fuzz/harness.h"
#include "fuzz/model_use.h"
#include "fuzz/stored_records.h"
#include "fuzz/wire_mutator.h"
#include "harness/table_writer.h"

namespace tf2onnx {
namespace {

// The fields of an input. Blocks are given as stored, without checksums; the last is the index.
enum Field { kKey = 1, kSliceSpec, kBundleRecord, kV1Record, kBlock, kWholeTable };

std::string TableOfBlocks(const std::vector<std::string>& blocks) {
  std::string file;
  std::string handle;
  for (const std::string& block : blocks) handle = AddStoredBlock(file, block);
  return file + TableFooter(handle);
}

void ReadKeys(const std::unique_ptr<Checkpoint>& checkpoint, std::string_view input) {
  const std::string slice = Payload(input, kSliceSpec);
  for (const std::string& key : Payloads(input, kKey)) ReadStoredTensor(*checkpoint, {key, slice});
}

void Fuzz(std::string_view input) {
  if (const auto records = Payloads(input, kBundleRecord); !records.empty()) {
    Accepts([&] { ReadKeys(OpenBundle(WriteBundle("bundle", records)), input); });
  }
  if (const auto records = Payloads(input, kV1Record); !records.empty()) {
    Accepts([&] { ReadKeys(OpenV1Checkpoint({WriteV1Checkpoint("v1", records)}), input); });
  }
  std::vector<std::string> tables = Payloads(input, kWholeTable);
  if (const auto blocks = Payloads(input, kBlock); !blocks.empty()) {
    tables.push_back(TableOfBlocks(blocks));
  }
  for (const std::string& table : tables) {
    Accepts([&] { ReadKeys(OpenV1Checkpoint({WriteScratchFile("table", table)}), input); });
  }
}

}  // namespace
}  // namespace tf2onnx

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tf2onnx::Fuzz(tf2onnx::AsText(data, size));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return tf2onnx::MutateMessage(data, size, max_size, seed);
}
