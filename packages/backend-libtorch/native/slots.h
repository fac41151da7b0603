// The storages that one JS thread holds. JS names them by number and never sees a pointer, so no handle can dangle.
#pragma once

#include <c10/core/Storage.h>
#include <napi.h>

#include <vector>

namespace sconce {

class Slots {
 public:
  // A new, empty slot.
  size_t open() {
    if (closed_.empty()) {
      storages_.emplace_back();
      return storages_.size() - 1;
    }
    const size_t slot = closed_.back();
    closed_.pop_back();
    return slot;
  }

  // Empties a slot and lets `open` give it out again.
  void close(size_t slot) {
    set(slot, {});
    closed_.push_back(slot);
  }

  size_t size() const { return storages_.size(); }

  const c10::Storage& get(size_t slot) const { return storages_.at(slot).storage; }

  void set(size_t slot, c10::Storage storage) {
    Entry& entry = storages_.at(slot);
    const int64_t weight = storage ? static_cast<int64_t>(storage.nbytes()) + kOverhead : 0;
    unreported_ += weight - entry.weight;
    entry = {std::move(storage), weight};
  }

  // Tells V8 how much memory its handles hold, so that it collects them in time. It may collect at once, and so change
  // the slots.
  void report(Napi::BasicEnv env) {
    if (std::abs(unreported_) < kWorthReporting) return;
    Napi::MemoryManagement::AdjustExternalMemory(env, std::exchange(unreported_, 0));
  }

  // The same for a finalizer, which must not start another collection.
  void reportFreed(Napi::BasicEnv env) {
    if (unreported_ < 0) report(env);
  }

 private:
  struct Entry {
    c10::Storage storage;
    int64_t weight = 0;
  };

  // About what a storage and its handle take beyond the elements.
  static constexpr int64_t kOverhead = 1024;
  static constexpr int64_t kWorthReporting = 1 << 20;

  std::vector<Entry> storages_;
  std::vector<size_t> closed_;
  int64_t unreported_ = 0;
};

}  // namespace sconce
