"""The sanitizers that emulated CUDA kernels run under."""

from typing import NamedTuple


class Sanitizer(NamedTuple):
    flags: tuple[str, ...]
    # Environment variables that make the first fault end the process.
    options: dict[str, str]
    # A process that loads sanitized code must have begun with this library.
    library: str | None


# ASan and TSan cannot share a process.
SANITIZERS = {
    "none": Sanitizer((), {}, None),
    "address": Sanitizer(
        ("-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
        {
            "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0",
            "UBSAN_OPTIONS": "print_stacktrace=1",
        },
        "libasan.so",
    ),
    "thread": Sanitizer(
        ("-fsanitize=thread",),
        {"TSAN_OPTIONS": "halt_on_error=1:atexit_sleep_ms=0"},
        "libtsan.so",
    ),
}
