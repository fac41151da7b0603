// Turns the numbers that `src/encoder.ts` writes into ATen's arguments. Nothing in them is trusted.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <span>
#include <vector>

#include "slots.h"

namespace sconce {

// In the order of `DTYPES` in core.
inline constexpr at::ScalarType kDTypes[] = {at::kBool, at::kByte, at::kChar,     at::kShort, at::kInt,
                                             at::kLong, at::kHalf, at::kBFloat16, at::kFloat, at::kDouble};

// What an operator's schema wants for one argument.
struct Parameter {
  enum class Kind { Tensor, Int, Float, Bool, Scalar, DType, String, Tensors, Ints, Floats, Bools, Unsupported };

  explicit Parameter(const c10::Argument& argument);

  std::string name;
  Kind kind;
  // For a list, the type of its items.
  c10::TypePtr items;
  // The value when none is given.
  std::optional<c10::IValue> fallback;
};

class Reader {
 public:
  Reader(std::span<const double> words, Slots& slots, c10::Device device)
      : words_(words), slots_(slots), device_(device) {}

  c10::IValue argument(const Parameter& parameter);

  // A whole number in [0, end).
  int64_t below(int64_t end);

  bool done() const { return words_.empty(); }

 private:
  enum class Tag { Missing, Number, BigInt, View, Constant, List };

  double word();
  Tag tag();
  int64_t integer(Tag tag);
  double real(Tag tag);
  c10::Scalar scalar(Tag tag);
  at::Tensor tensor(Tag tag);
  at::Tensor view();
  at::ScalarType dtype();
  template <typename T, typename Read>
  std::vector<T> list(Tag tag, Read read);

  std::span<const double> words_;
  Slots& slots_;
  c10::Device device_;
};

// `value` if it is a whole number in [0, end).
int64_t wholeBelow(double value, int64_t end);

// The storage of a slot. An empty slot gets `bytes` new bytes on `device` first.
const c10::Storage& materialize(Slots& slots, size_t slot, int64_t bytes, c10::Device device);

// A tensor on a storage, once its layout is known to stay inside.
at::Tensor viewOf(const c10::Storage& storage, at::ScalarType dtype, c10::IntArrayRef sizes, c10::IntArrayRef strides,
                  int64_t offset);

inline constexpr int64_t kSafeIntegers = int64_t{1} << 53;

}  // namespace sconce
