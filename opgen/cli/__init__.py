"""The `opgen` command. Each subcommand is a module, imported only when it is chosen."""

import gc
import io
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module

from opgen import __version__
from opgen.errors import OpgenError, UsageError

COMMANDS = {
    "init": "Write a starter project, overwriting nothing",
    "build": "Generate the package of a spec",
    "check": "Diagnose specs, and write nothing",
    "show": "Show the registry, or one op's info tuple and split",
    "fmt": "Put specs in the canonical layout",
    "import": "Turn PyTorch schemas into entries",
    "schema": "Print the JSON Schema of a spec, for editors",
    "variants": "List a space's legal variants, and why the others were pruned",
    "compile": "Compile kernels ahead of time, into the package",
    "verify": "Test kernels against their references",
    "tune": "Choose the fastest variant that is right",
    "doctor": "Show the toolchain that was found, and what to install",
    "cache": "List or clear the cache",
}
_MODULES = {"import": "import_"}


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 when done, and 1 on a fault in the input. Wrong usage exits with 2."""
    # A registry is a great many small objects, and none of them is garbage.
    gc.set_threshold(500_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    name = words[0] if words and words[0] in COMMANDS else _choose_command(words)
    command = import_module(f"opgen.cli.{_MODULES.get(name, name)}")
    parser = ArgumentParser(prog=f"opgen {name}", description=f"{COMMANDS[name]}.")
    command.add_arguments(parser)
    arguments = parser.parse_intermixed_args(words[words.index(name) + 1 :])
    try:
        status: int = command.run(arguments)
        sys.stdout.flush()
    except UsageError as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, and Python would flush to it once more on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        _report(error, arguments)
        return 1
    return status


def _choose_command(words: list[str]) -> str:
    """Exits with the help, the version or a usage error, unless a command follows."""
    from opgen.diagnostics import suggest

    parser = ArgumentParser(prog="opgen", description=sys.modules["opgen"].__doc__)
    parser.add_argument("--version", action="version", version=f"opgen {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if words and (hint := suggest(words[0], COMMANDS)) and words[0][0] != "-":
        parser.error(f"unknown command {words[0]!r}; {hint}")
    return str(parser.parse_known_args(words)[0].command)


def _report(error: Exception, arguments: Namespace) -> None:
    """Prints a fault that the user can mend. Any other is raised again."""
    from opgen.diagnostics import SpecError

    if isinstance(error, SpecError):
        from opgen.cli.report import print_diagnostics

        print_diagnostics(error.diagnostics, getattr(arguments, "format", "text"))
    elif isinstance(error, OSError) and error.filename:
        path = error.filename2 or error.filename
        print(f"opgen: error: {path}: {error.strerror}", file=sys.stderr)
    elif isinstance(error, OpgenError | OSError):
        print(f"opgen: error: {error}", file=sys.stderr)
    else:
        raise error
