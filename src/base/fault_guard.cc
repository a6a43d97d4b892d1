#include "base/fault_guard.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <mutex>

namespace tf2onnx {

// A signal handler can't take a lock, so slots are reused and never freed.
struct FaultGuard::Slot {
  Slot* next = nullptr;
  std::atomic<const char*> begin = nullptr;
  // 0 while the slot is free.
  std::atomic<size_t> size = 0;
  std::atomic<std::atomic<bool>*> faulted = nullptr;
};

namespace {

std::atomic<FaultGuard::Slot*> first_slot = nullptr;
std::mutex slots_mutex;
struct sigaction earlier_action;
size_t page_size = 0;

void OnBusError(int signal, siginfo_t* info, void* /*context*/) {
  for (const FaultGuard::Slot* slot = first_slot; slot != nullptr; slot = slot->next) {
    const size_t size = slot->size;
    const char* begin = slot->begin;
    const size_t offset =
        reinterpret_cast<uintptr_t>(info->si_addr) - reinterpret_cast<uintptr_t>(begin);
    if (offset >= size) continue;
    *slot->faulted = true;
    const size_t page = offset / page_size * page_size;
    if (mmap(const_cast<char*>(begin) + page, size - page, PROT_READ,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
      return;
    }
  }
  // Not a file of ours.
  sigaction(signal, &earlier_action, nullptr);
  kill(getpid(), signal);
}

void InstallHandler() {
  page_size = sysconf(_SC_PAGESIZE);
  struct sigaction action{};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &earlier_action);
}

}  // namespace

FaultGuard::FaultGuard(std::string_view mapping, std::atomic<bool>& faulted) {
  const std::scoped_lock lock(slots_mutex);
  slot_ = first_slot;
  if (slot_ == nullptr) InstallHandler();
  while (slot_ != nullptr && slot_->size != 0) slot_ = slot_->next;
  if (slot_ == nullptr) first_slot = slot_ = new Slot{first_slot};
  slot_->faulted = &faulted;
  slot_->begin = mapping.data();
  slot_->size = mapping.size();
}

FaultGuard::~FaultGuard() { slot_->size = 0; }

}  // namespace tf2onnx
