import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from opgen.runtime.native import Compilation, CompileError, ToolchainError, build, load
from tests.support.units import WatchedCompiler, answering, start_building

pytestmark = pytest.mark.usefixtures("cold_cache")


@pytest.fixture
def watch(tmp_path, monkeypatch):
    def watch(**script):
        compiler = WatchedCompiler(tmp_path / "bin", **script)
        monkeypatch.setenv("CXX", str(compiler.path))
        return compiler

    return watch


@pytest.fixture
def unit(tmp_path):
    return answering(tmp_path / "package")


def test_a_second_process_compiles_nothing(unit, watch):
    compiler = watch()
    binary = build(unit)
    assert start_building(unit).communicate()[0].strip() == str(binary)
    assert compiler.compiles == 1


def test_a_moved_package_compiles_nothing(unit, watch, tmp_path):
    compiler = watch()
    build(unit)
    moved = unit.include_dirs[0].rename(tmp_path / "elsewhere")
    assert load(replace(unit, include_dirs=(moved,)))() == 42
    assert compiler.compiles == 1


def test_a_changed_header_is_seen_in_the_same_process_at_the_same_mtime(unit):
    assert load(unit)() == 42
    header = unit.include_dirs[0] / "answer.h"
    before = header.stat()
    header.write_text("#define ANSWER 43\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load(unit)() == 43


def test_a_header_changed_back_finds_its_old_binary(tmp_path, watch):
    compiler = watch()
    answers = [load(answering(tmp_path, answer))() for answer in (1, 2, 1)]
    assert (answers, compiler.compiles) == ([1, 2, 1], 2)


def test_a_new_header_that_hides_another_is_seen(unit, tmp_path):
    unit = replace(unit, include_dirs=(tmp_path / "first", *unit.include_dirs))
    assert load(unit)() == 42
    answering(tmp_path / "first", 7)
    assert load(unit)() == 7


def test_a_changed_header_outside_the_include_folders_is_seen(tmp_path, monkeypatch):
    monkeypatch.setenv("CPLUS_INCLUDE_PATH", str(tmp_path / "system"))
    for answer in (1, 2):
        unit = replace(answering(tmp_path / "system", answer), include_dirs=())
        assert load(unit)() == answer


def test_a_changed_flag_is_seen(tmp_path):
    for value in (1, 2):
        assert load(answering(tmp_path, "N", flags=(f"-DN={value}",)))() == value


def test_a_changed_compiler_is_seen(tmp_path, watch):
    unit = answering(tmp_path, "N")
    for value in (1, 2):
        watch(flags=f"-DN={value}")
        assert load(unit)() == value


def test_native_code_is_not_shared_with_another_processor(unit, watch, monkeypatch):
    compiler = watch()
    build(unit)
    monkeypatch.setattr("opgen.runtime.native.fingerprints.host_processor", lambda: "")
    build(unit)
    assert compiler.compiles == 2


def test_a_header_saved_during_the_compile_is_compiled_again(unit, watch):
    header = unit.include_dirs[0] / "answer.h"
    watch(after=f"grep -q 43 {header} || echo '#define ANSWER 43' > {header}")
    assert load(unit)() == 43


def test_eight_processes_on_a_cold_cache_compile_once(unit, watch):
    compiler = watch(before="sleep 0.5")
    processes = [start_building(unit) for _ in range(8)]
    binaries = {process.communicate()[0].strip() for process in processes}
    assert binaries == {str(build(unit))}
    assert compiler.compiles == 1


def test_eight_threads_on_a_cold_cache_compile_once(unit, watch):
    compiler = watch()
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(build, [unit] * 8))) == 1
    assert compiler.compiles == 1


def test_a_compile_killed_midway_leaves_nothing_behind(
    unit, watch, tmp_path, cold_cache
):
    halfway = tmp_path / "halfway"
    stall = f"truncate -s 999 unit.so; touch {halfway}; sleep 60"
    watch(after=f"[ -e {halfway} ] || {{ {stall}; }}")
    with start_building(unit, start_new_session=True) as process:
        while not halfway.exists():
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    assert load(unit)() == 42
    assert not list(cold_cache.rglob("work-*"))


@pytest.mark.parametrize("suffix", [".so", ".json"])
def test_a_cached_file_that_was_cut_short_is_a_miss(unit, suffix):
    os.truncate(build(unit).with_suffix(suffix), 100)
    assert load(unit)() == 42


def test_an_error_names_the_users_file(unit):
    header = unit.include_dirs[0] / "answer.h"
    header.write_text("\nnonsense;\n")
    with pytest.raises(CompileError, match=f"{header}:2:1: error"):
        build(unit)


def test_a_function_that_is_never_defined_is_an_error_at_load(unit):
    header = unit.include_dirs[0] / "answer.h"
    header.write_text("int undefined();\n#define ANSWER undefined()\n")
    with pytest.raises(CompileError, match="undefined symbol"):
        load(unit)


def test_odd_characters_in_file_names_are_tracked(tmp_path):
    folder = tmp_path / "a b,$(c)é"
    unit = answering(folder)
    (folder / "answer.h").write_text('#include "d $e#é:.h"\n')
    for answer in (1, 2):
        (folder / "d $e#é:.h").write_text(f"#define ANSWER {answer}\n")
        assert load(unit)() == answer


def test_a_users_asserts_stay_on():
    text = "#include <assert.h>\nint main() { assert(1 > 2); }"
    program = build(Compilation("asserts", "cpu", text, executable=True))
    assert subprocess.run(program, capture_output=True).returncode == -signal.SIGABRT


def test_a_long_compile_says_so(unit, watch, monkeypatch, capsys):
    watch(before="sleep 0.1")
    monkeypatch.setattr("opgen.runtime.native.compiler._PATIENCE_SECONDS", 0.01)
    assert load(unit)() == 42
    assert "compiling answer" in capsys.readouterr().err


def test_a_cache_that_cannot_be_written_says_what_to_set(unit, cold_cache):
    shutil.rmtree(cold_cache, ignore_errors=True)
    cold_cache.write_text("not a folder")
    with pytest.raises(ToolchainError, match="set OPGEN_CACHE_DIR"):
        build(unit)


def test_libraries_share_the_first_ones_thread_pool(tmp_path, monkeypatch):
    monkeypatch.setattr("opgen.runtime.native.loader._thread_pools", [])
    unit = answering(tmp_path)
    (tmp_path / "answer.h").write_text("""
        static int own = N, *pool = &own;
        extern "C" __attribute__((visibility("default")))
        void* opgen_share_pool(void* one) { return pool = one ? (int*)one : pool; }
        #define ANSWER *pool
    """)
    assert [load(replace(unit, flags=(f"-DN={n}",)))() for n in (1, 2)] == [1, 1]
