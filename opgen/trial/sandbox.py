"""Runs kernels in another process, so that a crash or a hang costs only that process.

A server process imports the slow libraries once, and forks a fresh child for each
guest. A child ends itself with an alarm when it overruns, so not even a killed client
leaves one spinning.
"""

import atexit
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Concatenate, Generic, NoReturn, ParamSpec, TypeVar

import opgen
from opgen.errors import OpgenError
from opgen.resources import SOURCES

Guest = TypeVar("Guest")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

# For what is not a kernel's own run: a compile, making data, the reference.
SETUP_SECONDS = 1800.0
_CLIENT_GONE = 86
# The line in which an assert, a sanitizer or the emulator says what went wrong.
_GIST = re.compile(r"Assertion .*|(?<=SUMMARY: ).*|runtime error: .*|CUDA emulator: .*")
# How a binary names the package's copies of the user's own files.
_SOURCES = re.compile(rf"include_\d+/(?:\w+/\.\./)?{SOURCES}/")
# tvm-ffi asks PyTorch for a GPU when imported. CUDA, once started, fails in a fork.
_FORKABLE = {"PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
# These are about a program's own calls.
_NOT_INHERITED = ("OPGEN_RECORD", "OPGEN_COPIES")
# By the variables that they were started with.
_idle: dict[frozenset[tuple[str, str]], list["_Server"]] = defaultdict(list)


class DiedError(OpgenError):
    """The child crashed or hung. The sandbox starts another when it is next used."""

    def __init__(self, message: str, log: str = "") -> None:
        """`log` is what it last printed on standard error."""
        log = _SOURCES.sub("", log)
        gist = _GIST.search(log)
        super().__init__(f"{message}: {gist[0]}" if gist else message)
        self.log = log


class HungError(DiedError):
    """The child overran its time."""


class Sandbox(Generic[Guest]):
    """A guest object that lives in a child process. `make` and messages are pickled."""

    def __init__(self, server: "_Server", make: Callable[[], Guest]) -> None:
        self._server, self._make = server, make
        self._has_guest = False

    def run(
        self,
        seconds: float,
        method: Callable[Concatenate[Guest, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """Calls a method of the guest. Raises what it raises, or `DiedError`."""
        if not self._has_guest:
            surroundings = dict(os.environ), Path.cwd(), sys.path
            self._ask(0, _settle, surroundings)
            self._ask(0, _admit, (self._make,))
            self._has_guest = True
        result: Result = self._ask(seconds, _visit, (method, arguments, keywords))
        return result

    def reset(self) -> None:
        """Ends the child, whose memory can no longer be trusted."""
        with suppress(DiedError):
            self._ask(0, os._exit, (0,))

    def _ask(self, seconds: float, function: Callable[..., Any], arguments: Any) -> Any:
        kind, value = self._server.exchange((seconds, function, arguments))
        log = self._server.read_log()
        if kind == "died":
            self._has_guest = False
            if value == -signal.SIGALRM:
                raise HungError(f"hung: no result in {seconds:.3g} s", log)
            cause = signal.strsignal(-value) if value < 0 else f"exit status {value}"
            raise DiedError(f"crashed: {cause}", log)
        sys.stderr.write(log)
        if kind == "raised":
            raise value
        return value


@contextmanager
def sandbox(
    make: Callable[[], Guest], variables: Mapping[str, str] | None = None
) -> Iterator[Sandbox[Guest]]:
    """`variables` hold while the process starts, which is when a sanitizer reads them."""
    variables = dict(variables or {})
    idle = _idle[frozenset(variables.items())]
    try:
        server = idle.pop()
    except IndexError:
        server = _Server(variables)
    box = Sandbox(server, make)
    try:
        yield box
    finally:
        if server.is_ready:
            box.reset()
            idle.append(server)
        else:
            server.close()


class _Server:
    def __init__(self, variables: dict[str, str]) -> None:
        self._log, self._log_read = tempfile.TemporaryFile("a+b"), 0  # noqa: SIM115
        ours, theirs = socket.socketpair()
        home = str(Path(opgen.__file__).parent.parent)
        start = f"import sys; sys.path.append(sys.argv[1]); import {__name__} as s"
        with theirs:
            # In a group of its own, so that Ctrl-C is not taken for a crash.
            self._process = subprocess.Popen(
                [sys.executable, "-c", f"{start}; s._serve({theirs.fileno()})", home],
                env=os.environ | _FORKABLE | variables,
                stdin=subprocess.DEVNULL,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        self._connection = Connection(ours.detach())
        self.is_ready = True
        atexit.register(self.close)

    def exchange(self, request: object) -> tuple[str, Any]:
        self.is_ready = False
        try:
            self._connection.send(request)
            reply: tuple[str, Any] = self._connection.recv()
        except (EOFError, OSError):
            message = f"the process that runs kernels has gone\n{self.read_log()}"
            raise OpgenError(message.rstrip()) from None
        self.is_ready = True
        return reply

    def read_log(self) -> str:
        """What has been printed on standard error since the last reading."""
        descriptor, start = self._log.fileno(), self._log_read
        self._log_read = os.fstat(descriptor).st_size
        return os.pread(descriptor, self._log_read - start, start).decode(
            errors="replace"
        )

    def close(self) -> None:
        atexit.unregister(self.close)
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._connection.close()
        self._log.close()


# The rest runs in the server and its children.

_guests: list[Any] = []


def _serve(descriptor: int) -> None:
    import resource

    # A crash is expected here, and a core file would only litter the user's folder.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for library in ("ml_dtypes", "tvm_ffi", "opgen.runtime.api", "opgen.trial.trial"):
        import_module(library)
    connection = Connection(descriptor)
    with suppress(OSError):
        while True:
            child = os.fork() or _answer(connection)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if status == _CLIENT_GONE:
                break
            connection.send(("died", status))


def _answer(connection: Connection) -> NoReturn:
    try:
        while True:
            seconds, function, arguments = connection.recv()
            signal.setitimer(signal.ITIMER_REAL, seconds)
            try:
                reply = "returned", function(*arguments)
            except Exception as error:
                reply = "raised", _portable(error)
            signal.setitimer(signal.ITIMER_REAL, 0)
            connection.send(reply)
    except (EOFError, OSError):
        os._exit(_CLIENT_GONE)
    finally:
        traceback.print_exc()
        os._exit(1)


def _portable(error: Exception) -> Exception:
    """`error`, or its text where the client may not be able to import its class."""
    if isinstance(error, MemoryError):
        return MemoryError("there is not enough memory for its tensors")
    if type(error).__module__.partition(".")[0] not in ("builtins", "opgen"):
        return RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note("".join(traceback.format_tb(error.__traceback__)))
    return error


def _settle(environment: dict[str, str], folder: Path, path: list[str]) -> None:
    os.environ.clear()
    os.environ.update({n: v for n, v in environment.items() if n not in _NOT_INHERITED})
    os.chdir(folder)
    sys.path[:] = path


def _admit(make: Callable[[], object]) -> None:
    _guests[:] = [make()]


def _visit(method: Callable[..., Any], arguments: Any, keywords: Any) -> Any:
    return method(_guests[0], *arguments, **keywords)
