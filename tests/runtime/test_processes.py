"""What importing and calling a package does to the process around it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from opgen.runtime.package import package_of
from opgen.runtime.plans import MAX_PLANS
from tests.support.commands import REPOSITORY, python
from tests.support.units import WatchedCompiler

CAST = """
import sys
sys.modules["torch"] = None
import numpy as np, generated as ops
x = np.arange(1 << 20, dtype="f4") % 2048
def right(): return (ops.cast(x, "float16") == x).all()
"""
WAITING = """
- schema: "wait_for(Tensor! flags) -> ()"
  kernel: {cpu: {source: k.cc}}
"""


def test_importing_loads_no_array_library_and_no_generator():
    script = "import sys, generated; generated.gemm; print(*sys.modules)"
    loaded = set(python("-c", script, cwd=REPOSITORY).split())
    heavy = {"numpy", "torch", "jax", "tvm_ffi", "yaml", "jinja2", "opgen.spec"}
    assert "generated._ops.gemm" in loaded
    assert not loaded & {*heavy, "generated._ops.cast"}


def test_a_second_process_compiles_nothing(cold_cache, tmp_path):
    compiler = WatchedCompiler(tmp_path)
    for _ in range(2):
        python("-c", f"{CAST}assert right()", cwd=REPOSITORY, CXX=compiler.path)
        assert compiler.compiles == 1


def test_with_no_compiler_the_error_says_what_to_install(cold_cache):
    said = python("-c", f"{CAST}right()", cwd=REPOSITORY, status=1, PATH="", CXX="")
    assert "install" in said.splitlines()[-1].lower() and "g++" in said


def test_a_forked_child_can_call_after_its_parent():
    script = f"""{CAST}
import os, signal
assert right()
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(0 if right() else 1)
assert right() and os.waitpid(child, 0)[1] == 0
"""
    python("-c", script, cwd=REPOSITORY, OPGEN_NUM_THREADS=4)


def test_many_threads_may_call_at_once(ops):
    def is_right(seed):
        x = np.arange((seed % 5) * 100_000, dtype="f4") % 2048
        return (ops.cast(x, "float16") == x).all()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_right, range(200)))


def test_a_running_kernel_lets_python_go_on(package):
    kernel = """
        #include <unistd.h>
        void wait_for(volatile int* flags) {
          flags[0] = 1;
          for (int i = 0; i < 20000 && !flags[1]; ++i) usleep(1000);
          flags[2] = flags[1];
        }
        """
    built, flags = package(WAITING, {"k.cc": kernel}), np.zeros(3, "i4")
    waiter = threading.Thread(target=built.wait_for, args=(flags,))
    waiter.start()
    while not flags[0] and waiter.is_alive():
        waiter.join(0.01)
    flags[1] = 1
    waiter.join()
    assert flags[2] == 1


def test_the_plans_that_an_op_keeps_are_bounded(ops):
    for size in range(MAX_PLANS + 10):
        ops.cast(np.zeros(size, "f4"), "float16")
    assert 0 < len(package_of(ops).op("cast").plans) <= MAX_PLANS


def test_a_first_call_under_torch_compile_causes_no_recompile():
    script = """
import generated as ops
ops.cast
import torch
halved = torch.compile(lambda x: ops.cast(x, "float16"), backend="eager", dynamic=True)
halved(torch.ones(3))
with torch.compiler.set_stance("fail_on_recompile"):
    halved(torch.ones(5))
"""
    python("-c", script, cwd=REPOSITORY)
