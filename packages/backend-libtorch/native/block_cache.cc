#include "block_cache.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace sconce {
namespace {

// malloc reuses smaller blocks well by itself.
constexpr size_t kSmallest = size_t{32} << 10;
constexpr size_t kMostBytes = size_t{1} << 30;
constexpr size_t kMostBlocks = 512;

// Eight sizes for each doubling, so that tensors of similar sizes share blocks.
size_t roundUp(size_t bytes) {
  const size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

// A large block gets pages of its own. Inside malloc's heap, freed ones leave holes that the process keeps.
#ifdef __linux__
constexpr size_t kSmallestMapped = size_t{1} << 20;

void* obtain(size_t bytes) {
  if (bytes < kSmallestMapped) return c10::alloc_cpu(bytes);
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  TORCH_CHECK_WITH(OutOfMemoryError, data != MAP_FAILED, "cannot allocate ", bytes, " bytes");
  madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

void discard(void* data, size_t bytes) {
  if (bytes < kSmallestMapped) c10::free_cpu(data);
  else munmap(data, bytes);
}
#else
void* obtain(size_t bytes) { return c10::alloc_cpu(bytes); }
void discard(void* data, size_t) { c10::free_cpu(data); }
#endif

// Kept and used blocks together stay within a quarter of the most that were ever in use.
class BlockCache final : public c10::Allocator {
 public:
  // Never destroyed: tensors can be freed while the process exits.
  static BlockCache& instance() {
    static auto* cache = new BlockCache;
    return *cache;
  }

  c10::DataPtr allocate(size_t bytes) override {
    void* data = bytes < kSmallest || bytes > kMostBytes ? c10::alloc_cpu(bytes) : take(roundUp(bytes));
    return {data, data, &release, c10::Device(c10::kCPU)};
  }

  // oneDNN allocates through the raw interface, which needs one deleter for every block.
  c10::DeleterFnPtr raw_deleter() const override { return &release; }

  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }

  void empty() {
    const std::lock_guard lock(mutex_);
    trim(0);
  }

 private:
  struct Block {
    void* data;
    size_t bytes;
  };

  static void release(void* data) {
    if (!instance().keep(data)) c10::free_cpu(data);
  }

  void* take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(kept_.rbegin(), kept_.rend(), [&](const Block& b) { return b.bytes == bytes; });
    void* data;
    if (found != kept_.rend()) {
      data = found->data;
      kept_.erase(std::next(found).base());
      keptBytes_ -= bytes;
    } else {
      const size_t peak = std::max(peakBytes_, usedBytes_ + bytes);
      trim(peak + peak / 4 - usedBytes_ - bytes);
      data = obtain(bytes);
    }
    used_.emplace(data, bytes);
    usedBytes_ += bytes;
    peakBytes_ = std::max(peakBytes_, usedBytes_);
    return data;
  }

  bool keep(void* data) {
    const std::lock_guard lock(mutex_);
    const auto entry = used_.extract(data);
    if (!entry) return false;
    usedBytes_ -= entry.mapped();
    keptBytes_ += entry.mapped();
    kept_.push_back({data, entry.mapped()});
    trim(kMostBytes);
    return true;
  }

  void trim(size_t mostBytes) {
    for (; keptBytes_ > mostBytes || kept_.size() > kMostBlocks; kept_.pop_front()) {
      keptBytes_ -= kept_.front().bytes;
      discard(kept_.front().data, kept_.front().bytes);
    }
  }

  std::mutex mutex_;
  std::unordered_map<void*, size_t> used_;
  std::deque<Block> kept_;  // Oldest first.
  size_t usedBytes_ = 0;
  size_t keptBytes_ = 0;
  size_t peakBytes_ = 0;
};

}  // namespace

void installBlockCache() {
// Reused blocks would hide overruns from AddressSanitizer.
#ifndef __SANITIZE_ADDRESS__
  static std::once_flag once;
  std::call_once(once, [] { c10::SetCPUAllocator(&BlockCache::instance(), /*priority=*/1); });
#endif
}

void emptyBlockCache() { BlockCache::instance().empty(); }

}  // namespace sconce
