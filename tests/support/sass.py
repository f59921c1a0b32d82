"""The machine code of a compiled CUDA unit."""

import os
import re
import subprocess
from importlib.util import find_spec

from opgen.runtime.native import build


def disassemble(compilation):
    """Each kernel's instructions, such as "LDG.E.128", by its demangled name."""
    wheels = find_spec("nvidia")
    folders = wheels.submodule_search_locations if wheels else ()
    path = [*(f"{folder}/cu13/bin" for folder in folders), os.environ["PATH"]]
    listing = subprocess.check_output(
        ["cuobjdump", "-sass", build(compilation)],
        env=os.environ | {"PATH": os.pathsep.join(path)},
    )
    _, *kernels = (
        subprocess.check_output(["c++filt"], input=listing).decode().split("Function :")
    )
    opcode = re.compile(r"^\s+/\*[0-9a-f]{4,}\*/\s+(?:@!?\w+ )?([\w.]+)", re.MULTILINE)
    return {text.partition("\n")[0].strip(): opcode.findall(text) for text in kernels}
