// The Node-API surface: storage slots, copies to and from JS, and one boxed call that reaches every ATen operator.
// `src/addon.ts` documents each function. Each JS thread has its own instance.
#include <ATen/Context.h>
#include <ATen/DynamicLibrary.h>
#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <napi.h>
#ifndef _WIN32
#include <dlfcn.h>
#endif

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>

#include "arguments.h"
#include "block_cache.h"
#include "slots.h"

namespace sconce {
namespace {

using Info = Napi::CallbackInfo;

int64_t indexArgument(const Info& info, size_t position, int64_t end) {
  return wholeBelow(info[position].As<Napi::Number>().DoubleValue(), end);
}

template <typename T>
std::span<T> arrayArgument(const Info& info, size_t position, napi_typedarray_type expected) {
  napi_typedarray_type type;
  size_t length;
  void* data;
  const napi_status status = napi_get_typedarray_info(info.Env(), info[position], &type, &length, &data, nullptr, nullptr);
  TORCH_CHECK(status == napi_ok && type == expected, "argument ", position, " is not the right kind of typed array");
  return {static_cast<T*>(data), length};
}

// ATen only warns when it reshapes an output that does not fit, but JS would go on reading the old layout.
struct RefuseResizing final : c10::WarningHandler {
  void process(const c10::Warning& warning) override {
    TORCH_CHECK(warning.msg().find("resized") == std::string::npos, "an output has the wrong shape");
    WarningHandler::process(warning);
  }
};

// A function of one of the libraries that LibTorch was built with, or null.
template <typename Function>
Function* optionalFunction([[maybe_unused]] const char* name) {
#ifdef _WIN32
  return nullptr;
#else
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
#endif
}

// Keeps ATen on the calling thread. at::set_num_threads would also rebuild a thread pool and empty oneDNN's cache, so
// this sets only the counts of OpenMP and MKL.
class OneThread {
 public:
  OneThread() : before_(at::get_num_threads()) { set(1); }
  ~OneThread() { set(before_); }

 private:
  static void set(int count) {
    static const auto openMp = optionalFunction<void(int)>("omp_set_num_threads");
    static const auto mkl = optionalFunction<int(int)>("MKL_Set_Num_Threads_Local");
    if (openMp) openMp(count);
    if (mkl) mkl(count);
  }

  const int before_;
};

class Addon : public Napi::Addon<Addon> {
 public:
  Addon(Napi::Env env, Napi::Object exports) {
    installBlockCache();
    define<&Addon::findDevice>(env, exports, "findDevice");
    define<&Addon::findOperator>(env, exports, "findOperator");
    define<&Addon::hasOneDnn>(env, exports, "hasOneDnn");
    define<&Addon::hasAvx512OneDnn>(env, exports, "hasAvx512OneDnn");
    define<&Addon::threads>(env, exports, "threads");
    define<&Addon::openSlot>(env, exports, "openSlot");
    define<&Addon::clearSlot>(env, exports, "clearSlot");
    define<&Addon::write>(env, exports, "write");
    define<&Addon::read>(env, exports, "read");
    define<&Addon::call>(env, exports, "call");
    define<&Addon::collect>(env, exports, "collect");
  }

 private:
  struct Operator {
    c10::OperatorHandle handle;
    std::vector<Parameter> parameters;
  };

  // Every function runs below ATen's autograd, and its exceptions become JS errors.
  template <Napi::Value (Addon::*method)(const Info&)>
  static Napi::Value guarded(const Info& info) {
    Addon& addon = *static_cast<Addon*>(info.Data());
    try {
      const c10::InferenceMode inference;
      const c10::WarningUtils::WarningHandlerGuard warnings(&addon.warnings_);
      const Napi::Value result = (addon.*method)(info);
      addon.slots_->report(info.Env());
      return result;
    } catch (const c10::Error& error) {
      const Napi::Error converted = Napi::Error::New(info.Env(), error.what_without_backtrace());
      if (dynamic_cast<const c10::OutOfMemoryError*>(&error)) converted.Set("outOfMemory", true);
      throw converted;
    }
  }

  template <Napi::Value (Addon::*method)(const Info&)>
  void define(Napi::Env env, Napi::Object exports, const char* name) {
    exports.Set(name, Napi::Function::New<&guarded<method>>(env, name, this));
  }

  Napi::Value findDevice(const Info& info) {
    const c10::Device asked(info[0].As<Napi::String>().Utf8Value());
    TORCH_CHECK(!asked.is_meta(), "the meta device holds no values");
    // The GPU libraries take hundreds of megabytes, so only a program that uses them loads them.
    if (!asked.is_cpu()) at::DynamicLibrary(TORCH_LIBRARY_PATH, nullptr, /*leak_handle=*/true);
    // Allocating starts the device, or says why it cannot start.
    devices_.push_back(at::empty({1}, at::TensorOptions(asked)).device());
    at::init_num_threads();
    return Napi::Number::New(info.Env(), devices_.size() - 1);
  }

  Napi::Value findOperator(const Info& info) {
    const c10::OperatorName name(info[0].As<Napi::String>().Utf8Value(), info[1].As<Napi::String>().Utf8Value());
    const auto handle = c10::Dispatcher::singleton().findSchema(name);
    TORCH_CHECK(handle, "this LibTorch has no operator ", name);
    const auto& arguments = handle->schema().arguments();
    operators_.push_back({*handle, {arguments.begin(), arguments.end()}});
    Napi::Object found = Napi::Object::New(info.Env());
    found.DefineProperty(Napi::PropertyDescriptor::Value("id", Napi::Number::New(info.Env(), operators_.size() - 1)));
    found.DefineProperty(Napi::PropertyDescriptor::Value("arity", Napi::Number::New(info.Env(), arguments.size())));
    return found;
  }

  Napi::Value hasOneDnn(const Info& info) { return Napi::Boolean::New(info.Env(), at::hasMKLDNN()); }

  Napi::Value hasAvx512OneDnn(const Info& info) {
    return Napi::Boolean::New(info.Env(), at::hasMKLDNN() && at::get_cpu_capability() == "AVX512");
  }

  Napi::Value threads(const Info& info) {
    if (!info[0].IsUndefined()) at::set_num_threads(indexArgument(info, 0, 1025));
    return Napi::Number::New(info.Env(), at::get_num_threads());
  }

  Napi::Value openSlot(const Info& info) {
    Napi::Object owner = info[0].As<Napi::Object>();
    TORCH_CHECK(owner.IsObject(), "a slot's owner must be an object");
    const size_t slot = slots_->open();
    // The finalizer shares the slots, since it can run after this instance is gone.
    owner.AddFinalizer(
        [slots = slots_, slot](Napi::BasicEnv env, void*) {
          slots->close(slot);
          slots->reportFreed(env);
        },
        static_cast<void*>(nullptr));
    return Napi::Number::New(info.Env(), slot);
  }

  Napi::Value clearSlot(const Info& info) {
    slots_->set(indexArgument(info, 0, slots_->size()), {});
    return {};
  }

  // Copies between JS memory and the bytes of a storage from `offset` on.
  static void transfer(const c10::Storage& storage, int64_t offset, std::span<uint8_t> host, bool toHost) {
    const int64_t length = host.size();
    TORCH_CHECK(offset + host.size() <= storage.nbytes(), length, " bytes from ", offset, " do not fit in a buffer of ",
                storage.nbytes());
    if (host.empty()) return;
    if (storage.device().is_cpu()) {
      uint8_t* own = static_cast<uint8_t*>(storage.mutable_data()) + offset;
      std::memcpy(toHost ? host.data() : own, toHost ? own : host.data(), length);
      return;
    }
    const at::Tensor own = viewOf(storage, at::kByte, {length}, {1}, offset);
    const at::Tensor theirs = at::from_blob(host.data(), {length}, at::kByte);
    (toHost ? theirs : own).copy_(toHost ? own : theirs);
  }

  Napi::Value write(const Info& info) {
    const c10::Device device = devices_[indexArgument(info, 0, devices_.size())];
    const size_t slot = indexArgument(info, 1, slots_->size());
    const auto bytes = arrayArgument<uint8_t>(info, 2, napi_uint8_array);
    transfer(materialize(*slots_, slot, bytes.size(), device), 0, bytes, /*toHost=*/false);
    return {};
  }

  Napi::Value read(const Info& info) {
    const size_t slot = indexArgument(info, 0, slots_->size());
    const int64_t offset = indexArgument(info, 1, kSafeIntegers);
    const auto bytes = arrayArgument<uint8_t>(info, 2, napi_uint8_array);
    // A buffer that was never written may read as anything.
    if (slots_->get(slot)) transfer(slots_->get(slot), offset, bytes, /*toHost=*/true);
    return {};
  }

  Napi::Value call(const Info& info) {
    const c10::Device device = devices_[indexArgument(info, 0, devices_.size())];
    const Operator& op = operators_[indexArgument(info, 1, operators_.size())];
    const std::span<double> words = arrayArgument<double>(info, 2, napi_float64_array);
    Reader reader(words.first(indexArgument(info, 3, words.size() + 1)), *slots_, device);

    torch::jit::Stack stack;
    stack.reserve(op.parameters.size());
    for (const Parameter& parameter : op.parameters) stack.push_back(reader.argument(parameter));
    c10::SmallVector<size_t, 4> resultSlots;
    while (!reader.done()) resultSlots.push_back(reader.below(slots_->size()));

    // For an operator that returns several of its arguments, LibTorch 2.11 drops them before it copies them.
    const auto keptAlive = op.handle.schema().returns().size() > 1 ? stack : torch::jit::Stack();
    // Autograd's keys stay excluded, so only a kernel that asks for the mode can tell.
    const c10::AutoGradMode training(info[4].ToBoolean());
    std::optional<OneThread> alone;
    if (info[5].ToBoolean()) alone.emplace();
    op.handle.callBoxed(stack);

    TORCH_CHECK(resultSlots.size() <= stack.size(), "the operator has only ", stack.size(), " results");
    size_t written = 0;
    for (size_t i = 0; i < resultSlots.size(); i++) {
      at::Tensor given = std::move(stack[i]).toTensor();
      if (!given.defined()) {
        TORCH_CHECK(written + 2 <= words.size(), "there is no room to describe the results");
        words[written++] = 0;
        words[written++] = 0;
        continue;
      }
      const at::Tensor result = standalone(std::move(given));
      const auto dtype = std::ranges::find(kDTypes, result.scalar_type());
      TORCH_CHECK(dtype != std::end(kDTypes), "the result has the unsupported dtype ", result.scalar_type());
      TORCH_CHECK(written + 2 + 2 * result.dim() <= words.size(), "there is no room to describe the results");
      words[written++] = dtype - kDTypes;
      words[written++] = result.dim();
      for (int64_t d = 0; d < result.dim(); d++) {
        words[written++] = result.size(d);
        words[written++] = result.stride(d);
      }
      slots_->set(resultSlots[i], result.storage());
    }
    return {};
  }

  // A result that JS takes over must start its storage, and share it with nothing.
  static at::Tensor standalone(at::Tensor result) {
    TORCH_CHECK(result.has_storage(), "the result is not a dense tensor");
    const bool isShared = result.use_count() > 1 || result.storage().use_count() > 1;
    return result.storage_offset() == 0 && !isShared ? result : result.clone();
  }

  // Node-API cannot ask for a collection, but V8 does a full one at once when external memory leaps.
  Napi::Value collect(const Info& info) {
    constexpr int64_t leap = int64_t{1} << 42;
    Napi::MemoryManagement::AdjustExternalMemory(info.Env(), leap);
    Napi::MemoryManagement::AdjustExternalMemory(info.Env(), -leap);
    emptyBlockCache();
    return {};
  }

  std::shared_ptr<Slots> slots_ = std::make_shared<Slots>();
  std::vector<c10::Device> devices_;
  std::vector<Operator> operators_;
  RefuseResizing warnings_;
};

}  // namespace
}  // namespace sconce

using sconce::Addon;
NODE_API_ADDON(Addon)
