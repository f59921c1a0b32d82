// How a launch stub refuses a call, or reports a failed one.
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include <exception>

namespace opgen {

enum class Fault {
  // The arguments are wrong. Nothing has been written.
  type,
  value,
  // The call would do with a fresh, dense copy of `tensor`. Nothing has been written.
  layout,
  // Another variant of the kernel may take this call. Nothing has been written.
  variant,
  // The launch itself failed.
  launch,
};

class Error : public std::exception {
 public:
  Fault fault;
  // For `Fault::layout`: the address of that tensor's shape, which identifies it.
  const void* tensor = nullptr;
  char message[512];

  const char* what() const noexcept override { return message; }
};

[[noreturn]] __attribute__((cold, noinline, format(printf, 3, 4))) inline void fail_on(
    const void* tensor, Fault fault, const char* format, ...) {
  Error error;
  error.fault = fault;
  error.tensor = tensor;
  va_list values;
  va_start(values, format);
  vsnprintf(error.message, sizeof error.message, format, values);
  va_end(values);
  throw error;
}

}  // namespace opgen

// Throws an `opgen::Error` of the named `Fault`, with a message as for `printf`.
#define OPGEN_FAIL(fault, ...) ::opgen::fail_on(nullptr, ::opgen::Fault::fault, __VA_ARGS__)

#define OPGEN_REQUIRE(condition, ...)                   \
  do {                                                  \
    if (!(condition)) OPGEN_FAIL(value, __VA_ARGS__);   \
  } while (false)
