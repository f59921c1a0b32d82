// Exports a launch stub through tvm-ffi's C ABI, by the stub's own signature.
//
// A call holds the scalars, then the tensors. An optional scalar is a flag and, if that
// is true, its value. A list is its length, among the scalars, and its items. A record
// is its fields. An absent tensor is None, or is left out.
#pragma once

#include <opgen/arguments.h>
#include <opgen/values.h>
#include <tvm/ffi/c_api.h>
#include <tvm/ffi/extra/c_env_api.h>

struct CUstream_st;

namespace opgen::ffi {

// `OPGEN_HOST_ARRAYS` is for running a CUDA stub with no GPU: host arrays then count as
// lying on the device of that number.
#if defined(OPGEN_EMULATE) && !defined(OPGEN_HOST_ARRAYS)
#define OPGEN_HOST_ARRAYS 0
#endif

template <class T>
struct Tag {};

class Reader {
 public:
  Reader(const TVMFFIAny* values, int count, bool for_cuda)
      : values_(values), count_(count), for_cuda_(for_cuda) {
    while (first_tensor_ < count && !is_tensor_or_none(values[first_tensor_])) ++first_tensor_;
    tensor_ = first_tensor_;
  }

  template <class T>
  T take() {
    return read(Tag<T>{});
  }

  void finish() const {
    if (scalar_ != first_tensor_ || tensor_ != count_) mismatch();
  }

  // The place, among the tensors, of the one that `Fault::layout` is about.
  int place_of(const void* shape) const {
    for (int i = first_tensor_; i < count_; ++i) {
      const DLTensor* tensor = tensor_in(values_[i]);
      if (tensor && tensor->shape == shape) return i - first_tensor_;
    }
    for (const Renamed* each = renamed_; each; each = each->next) {
      if (each->shape == shape) return each->place;
    }
    return -1;
  }

 private:
  // A tensor whose shape is a copy, and so names it.
  struct Renamed {
    const Renamed* next;
    const int64_t* shape;
    int place;
  };

  [[noreturn]] static void mismatch() {
    refuse(Fault::type, "its arguments do not fit the compiled kernel");
  }

  static const DLTensor* tensor_in(const TVMFFIAny& value) {
    if (value.type_index == kTVMFFIDLTensorPtr) return static_cast<DLTensor*>(value.v_ptr);
    return value.type_index == kTVMFFITensor ? TVMFFITensorGetDLTensorPtr(value.v_obj) : nullptr;
  }
  static bool is_tensor_or_none(const TVMFFIAny& value) {
    return value.type_index == kTVMFFINone || tensor_in(value);
  }

  const TVMFFIAny& scalar() {
    if (scalar_ == first_tensor_) mismatch();
    return values_[scalar_++];
  }

  bool read(Tag<bool>) {
    const TVMFFIAny& value = scalar();
    if (value.type_index != kTVMFFIBool) mismatch();
    return value.v_int64 != 0;
  }

  static int64_t integer(const TVMFFIAny& value) {
    if (value.type_index != kTVMFFIInt && value.type_index != kTVMFFIBool) mismatch();
    return value.v_int64;
  }
  int64_t read(Tag<int64_t>) { return integer(scalar()); }

  double read(Tag<double>) {
    const TVMFFIAny& value = scalar();
    return value.type_index == kTVMFFIFloat ? value.v_float64 : double(integer(value));
  }

  Text read(Tag<Text>) {
    const TVMFFIAny& value = scalar();
    if (value.type_index == kTVMFFIRawStr) return value.v_c_str;
    const bool is_small = value.type_index == kTVMFFISmallStr;
    if (!is_small && value.type_index != kTVMFFIStr) mismatch();
    const TVMFFIByteArray bytes = is_small ? TVMFFISmallBytesGetContentByteArray(&value)
                                           : *TVMFFIBytesGetByteArrayPtr(value.v_obj);
    char* text = arena_.make<char>(bytes.size + 1);
    memcpy(text, bytes.data, bytes.size);
    text[bytes.size] = 0;
    return text;
  }

  template <class T>
  Optional<T> read(Tag<Optional<T>>) {
    return take<bool>() ? Optional<T>(take<T>()) : Optional<T>();
  }

  template <class T>
  Span<T> read(Tag<Span<T>>) {
    const int64_t count = take<int64_t>();
    if (count < 0 || count > count_) mismatch();
    T* items = arena_.make<T>(count);
    for (int64_t i = 0; i < count; ++i) new (items + i) T(take<T>());
    return {items, count};
  }

  template <class Record>
  Record read(Tag<Record>) {
    return record<Record>(Tag<decltype(Record().opgen_fields())>{});
  }
  template <class Record, class... Fields>
  Record record(Tag<Values<Fields...>>) {
    return Record{take<Fields>()...};
  }

  Workspace read(Tag<Workspace>) {
    return tensor_ == count_ ? Workspace() : take<Tensor<uint8_t>>();
  }

  CUstream_st* read(Tag<CUstream_st*>) {
    return static_cast<CUstream_st*>(TVMFFIEnvGetStream(kDLCUDA, device_));
  }

  template <class T>
  Tensor<T> read(Tag<Tensor<T>>) {
    Tensor<T> tensor;
    if constexpr (is_absent<T>) {
      tensor_ += tensor_ < count_ && values_[tensor_].type_index == kTVMFFINone;
    } else {
      static_cast<Layout&>(tensor) = layout(sizeof(T), lanes_of<std::remove_const_t<T>>);
    }
    return tensor;
  }

  // Python has checked the dtype, and passes some as plain bytes. The width guards memory.
  Layout layout(int itemsize, int lanes) {
    const int place = tensor_ - first_tensor_;
    const DLTensor* given = tensor_ < count_ ? tensor_in(values_[tensor_++]) : nullptr;
    if (!given || (given->dtype.bits * given->dtype.lanes + 7) / 8 != itemsize ||
        given->ndim > max_rank || given->ndim < lanes - 1) {
      mismatch();
    }
    Layout tensor = {static_cast<char*>(given->data) + given->byte_offset,
                     given->ndim,
                     given->shape,
                     given->strides ? given->strides : dense_strides(*given),
                     itemsize,
                     lanes,
                     device_ = device(given->device)};
    if (lanes > 1 || given->ndim == 0) {
      int64_t* shape = arena_.make<int64_t>(given->ndim + 1);
      for (int axis = 0; axis < given->ndim; ++axis) shape[axis] = given->shape[axis];
      if (lanes > 1) shape[given->ndim - 1] *= lanes;
      tensor.shape = shape;
      renamed_ = new (arena_.make<Renamed>(1)) Renamed{renamed_, shape, place};
    }
    // PyTorch's lazy zero tensors have a shape and no memory.
    if (!given->data && tensor.numel() > 0) mismatch();
    if (uintptr_t(tensor.address) & (itemsize - 1) && tensor.numel() > 0) {
      fail_on(tensor.shape, Fault::layout, "a tensor is not aligned to its element's size");
    }
#ifdef OPGEN_TUNED_ALIGNMENT
    // The tuner saw this variant go wrong on other addresses.
    if (uintptr_t(tensor.address) % OPGEN_TUNED_ALIGNMENT) {
      OPGEN_FAIL(variant, "the tuned variant needs addresses aligned to %d", OPGEN_TUNED_ALIGNMENT);
    }
#endif
    return tensor;
  }

  const int64_t* dense_strides(const DLTensor& tensor) {
    int64_t* strides = arena_.make<int64_t>(tensor.ndim);
    int64_t step = 1;
    for (int axis = tensor.ndim - 1; axis >= 0; step *= tensor.shape[axis--]) strides[axis] = step;
    return strides;
  }

  int device(DLDevice where) const {
    const bool on_host = where.device_type == kDLCPU || where.device_type == kDLCUDAHost;
#ifdef OPGEN_HOST_ARRAYS
    if (on_host) return OPGEN_HOST_ARRAYS;
#endif
    const bool on_gpu = where.device_type == kDLCUDA || where.device_type == kDLCUDAManaged;
    if (!(for_cuda_ ? on_gpu : on_host)) refuse(Fault::value, "its tensors are on two devices");
    return where.device_id;
  }

  const TVMFFIAny* values_;
  int count_, first_tensor_ = 0, scalar_ = 0, tensor_ = 0, device_ = 0;
  bool for_cuda_;
  Arena arena_;
  const Renamed* renamed_ = nullptr;
};

// Made with braces, which take the arguments from left to right.
template <class R, class... P>
struct Invocation {
  Invocation(const Reader& reader, TVMFFIAny* result, R (*stub)(P...), std::decay_t<P>... values) {
    reader.finish();
    if constexpr (std::is_void_v<R>) {
      stub(values...);
    } else if constexpr (std::is_floating_point_v<R>) {
      result->v_float64 = stub(values...);
      result->type_index = kTVMFFIFloat;
    } else {
      result->v_int64 = stub(values...);
      result->type_index = std::is_same_v<R, bool> ? kTVMFFIBool : kTVMFFIInt;
    }
  }
};

// `opgen/runtime/faults.py` reads the tags in brackets.
__attribute__((cold, noinline)) inline int raise(const Error& error, const Reader& reader) {
  detail::Message message;
  if (error.fault == Fault::layout) message.print("[copy %d] ", reader.place_of(error.tensor));
  if (error.fault == Fault::variant) message.add("[variant] ");
  message.add(error.message);
  const char* kind = error.fault == Fault::type     ? "TypeError"
                     : error.fault == Fault::launch ? "RuntimeError"
                                                    : "ValueError";
  // Asking for a copy is routine, and a backtrace would cost more than most copies do.
  const TVMFFIByteArray name = {kind, strlen(kind)}, text = {message.text, strlen(message.text)},
                        no_backtrace = {"", 0};
  TVMFFIObjectHandle raised = nullptr;
  if (TVMFFIErrorCreate(&name, &text, &no_backtrace, &raised) == 0) {
    TVMFFIErrorSetRaised(raised);
    TVMFFIObjectDecRef(raised);
  }
  return -1;
}

template <class R, class... P>
OPGEN_INLINE int run(R (*stub)(P...), const TVMFFIAny* values, int count, TVMFFIAny* result) {
  Reader reader(values, count, (std::is_same_v<P, CUstream_st*> || ...));
  try {
    Invocation<R, P...>{reader, result, stub, reader.take<std::decay_t<P>>()...};
    return 0;
  } catch (const Error& error) {
    return raise(error, reader);
  } catch (const std::exception& error) {
    TVMFFIErrorSetRaisedFromCStr("RuntimeError", error.what());
  } catch (...) {
    TVMFFIErrorSetRaisedFromCStr("RuntimeError", "the kernel threw an exception");
  }
  return -1;
}

}  // namespace opgen::ffi

#define OPGEN_EXPORT(...)                                                  \
  extern "C" __attribute__((visibility("default"))) int __tvm_ffi_run(     \
      void*, const TVMFFIAny* values, int32_t count, TVMFFIAny* result) {  \
    return ::opgen::ffi::run(&__VA_ARGS__, values, count, result);         \
  }
