"""Holds opgen and its peers alike to a number of threads, or to AVX2."""

import argparse
import os
import sys
from collections.abc import Callable, Mapping

_AVX2 = {
    "CXX": "g++ -mno-avx512f",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def run_tables(tables: Mapping[str, Callable[[], None]], threads: int) -> None:
    """Prints the tables that the command line names, or all of them."""
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}")
    parser.add_argument("--threads", type=int, default=threads)
    parser.add_argument("--avx2", action="store_true", help="use no AVX-512")
    options = parser.parse_args()
    if unknown := [name for name in options.tables if name not in tables]:
        parser.error(f"there is no table '{unknown[0]}'")

    # Left to itself, OpenBLAS picks its best kernels.
    wanted = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    wanted |= _AVX2 if options.avx2 else {}
    wanted["OMP_NUM_THREADS"] = wanted["OPGEN_NUM_THREADS"] = str(options.threads)
    if wanted != dict(os.environ):
        # The libraries have read their settings by now.
        os.execve(sys.executable, sys.orig_argv, wanted)
    for name in options.tables or tables:
        print(f"\n{name}, with threads={options.threads}{', AVX2' * options.avx2}\n")
        tables[name]()
