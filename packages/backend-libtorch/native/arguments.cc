#include "arguments.h"

#include <ATen/ScalarOps.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/scalar_tensor.h>
#include <c10/util/safe_numerics.h>

#include <cmath>

namespace sconce {
namespace {

using Kind = Parameter::Kind;

constexpr int64_t kMostDims = 66;

Kind kindOf(const c10::TypePtr& type) {
  if (const auto optional = type->cast<c10::OptionalType>()) return kindOf(optional->getElementType());
  if (const auto list = type->cast<c10::ListType>()) {
    if (list->getElementType()->cast<c10::OptionalType>()) return Kind::Unsupported;
    switch (kindOf(list->getElementType())) {
      case Kind::Tensor: return Kind::Tensors;
      case Kind::Int: return Kind::Ints;
      case Kind::Float: return Kind::Floats;
      case Kind::Bool: return Kind::Bools;
      default: return Kind::Unsupported;
    }
  }
  switch (type->kind()) {
    case c10::TypeKind::TensorType: return Kind::Tensor;
    case c10::TypeKind::IntType:
    case c10::TypeKind::SymIntType: return Kind::Int;
    case c10::TypeKind::FloatType: return Kind::Float;
    case c10::TypeKind::BoolType: return Kind::Bool;
    case c10::TypeKind::NumberType: return Kind::Scalar;
    case c10::TypeKind::ScalarTypeType: return Kind::DType;
    case c10::TypeKind::StringType: return Kind::String;
    default: return Kind::Unsupported;
  }
}

bool isSafeInteger(double value) { return std::abs(value) <= kSafeIntegers && value == std::trunc(value); }

}  // namespace

Parameter::Parameter(const c10::Argument& argument)
    : name(argument.name()), kind(kindOf(argument.real_type())), fallback(argument.default_value()) {
  if (const auto list = argument.type()->cast<c10::ListType>()) items = list->getElementType();
  if (!fallback && argument.type()->cast<c10::OptionalType>()) fallback.emplace();
}

int64_t wholeBelow(double value, int64_t end) {
  TORCH_CHECK(value >= 0 && value < end && isSafeInteger(value), "expected an integer in [0, ", end, "), got ", value);
  return static_cast<int64_t>(value);
}

const c10::Storage& materialize(Slots& slots, size_t slot, int64_t bytes, c10::Device device) {
  if (!slots.get(slot)) {
    slots.set(slot, device.is_cpu() ? c10::Storage({}, bytes, c10::GetAllocator(c10::kCPU), /*resizable=*/false)
                                    : at::empty({bytes}, at::TensorOptions(device).dtype(at::kByte)).storage());
  }
  return slots.get(slot);
}

at::Tensor viewOf(const c10::Storage& storage, at::ScalarType dtype, c10::IntArrayRef sizes, c10::IntArrayRef strides,
                  int64_t offset) {
  const uint64_t capacity = storage.nbytes() / c10::elementSize(dtype);
  uint64_t last = offset;
  for (size_t d = 0; d < sizes.size() && last < capacity; d++) {
    uint64_t reach;
    const bool overflows = c10::mul_overflows(uint64_t(sizes[d] - 1), uint64_t(strides[d]), &reach);
    last = overflows || reach >= capacity ? capacity : last + reach;
  }
  const bool isEmpty = std::ranges::find(sizes, 0) != sizes.end();
  TORCH_CHECK(isEmpty || last < capacity, "a view of sizes ", sizes, ", strides ", strides, " and offset ", offset,
              " does not fit in a buffer of ", capacity, " elements");
  const c10::DispatchKeySet keys(c10::computeDispatchKey(dtype, at::kStrided, storage.device()));
  auto tensor = at::detail::make_tensor<c10::TensorImpl>(c10::Storage(storage), keys, c10::scalarTypeToTypeMeta(dtype));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, isEmpty ? 0 : offset);
  return tensor;
}

double Reader::word() {
  TORCH_CHECK(!words_.empty(), "the call is cut short");
  const double value = words_.front();
  words_ = words_.subspan(1);
  return value;
}

int64_t Reader::below(int64_t end) { return wholeBelow(word(), end); }

Reader::Tag Reader::tag() { return static_cast<Tag>(below(static_cast<int64_t>(Tag::List) + 1)); }

at::ScalarType Reader::dtype() { return kDTypes[below(std::size(kDTypes))]; }

double Reader::real(Tag tag) {
  TORCH_CHECK(tag == Tag::Number, "expected a number");
  return word();
}

int64_t Reader::integer(Tag tag) {
  if (tag == Tag::BigInt) {
    const uint64_t high = below(int64_t{1} << 32);
    return static_cast<int64_t>(high << 32 | below(int64_t{1} << 32));
  }
  const double value = real(tag);
  TORCH_CHECK(isSafeInteger(value), "expected an integer, got ", value);
  return static_cast<int64_t>(value);
}

c10::Scalar Reader::scalar(Tag tag) {
  if (tag == Tag::BigInt) return integer(tag);
  const double value = real(tag);
  const bool isWhole = isSafeInteger(value) && !(value == 0 && std::signbit(value));
  return isWhole ? c10::Scalar(static_cast<int64_t>(value)) : c10::Scalar(value);
}

at::Tensor Reader::view() {
  const size_t slot = below(slots_.size());
  const int64_t bytes = below(kSafeIntegers);
  const at::ScalarType type = dtype();
  const int64_t offset = below(kSafeIntegers);
  const size_t rank = below(kMostDims + 1);
  int64_t sizes[kMostDims], strides[kMostDims];
  for (size_t d = 0; d < rank; d++) {
    sizes[d] = below(kSafeIntegers);
    strides[d] = below(kSafeIntegers);
  }
  return viewOf(materialize(slots_, slot, bytes, device_), type, {sizes, rank}, {strides, rank}, offset);
}

at::Tensor Reader::tensor(Tag given) {
  if (given == Tag::View) return view();
  TORCH_CHECK(given == Tag::Constant, "expected a tensor");
  const at::ScalarType type = dtype();
  const c10::Scalar value = scalar(tag());
  return device_.is_cpu() ? at::detail::scalar_tensor_static(value, type, at::kCPU)
                          : at::scalar_tensor(value, at::TensorOptions(device_).dtype(type));
}

template <typename T, typename Read>
std::vector<T> Reader::list(Tag given, Read read) {
  TORCH_CHECK(given == Tag::List, "expected a list");
  std::vector<T> items(below(words_.size()));
  for (size_t i = 0; i < items.size(); i++) items[i] = static_cast<T>((this->*read)(tag()));
  return items;
}

c10::IValue Reader::argument(const Parameter& parameter) {
  const Tag given = tag();
  if (given == Tag::Missing) {
    TORCH_CHECK(parameter.fallback, "argument '", parameter.name, "' is missing");
    return *parameter.fallback;
  }
  switch (parameter.kind) {
    case Kind::Tensor: return tensor(given);
    case Kind::Int: return integer(given);
    case Kind::Float: return real(given);
    case Kind::Bool: return integer(given) != 0;
    case Kind::Scalar: return scalar(given);
    case Kind::DType: return kDTypes[wholeBelow(real(given), std::size(kDTypes))];
    case Kind::Tensors: return list<at::Tensor>(given, &Reader::tensor);
    case Kind::Ints: return list<int64_t>(given, &Reader::integer);
    case Kind::Floats: return list<double>(given, &Reader::real);
    case Kind::Bools: return list<bool>(given, &Reader::integer);
    case Kind::String: {
      const auto letters = list<char>(given, &Reader::integer);
      return std::string(letters.begin(), letters.end());
    }
    default:
      TORCH_CHECK(parameter.items && given == Tag::List && word() == 0, "argument '", parameter.name,
                  "' has a type that can only be passed as an empty list, or left out");
      return c10::impl::GenericList(parameter.items);
  }
}

}  // namespace sconce
