"""Where the files that ship with opgen lie."""

from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel holds these inside the package; a checkout holds them beside it.
_DATA = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent
TEMPLATES = _DATA / "templates"
STARTER_SPEC = _DATA / "ops.yaml"
STARTER_DEMO = _DATA / "examples" / "demo.py"
# A generated package's folder of copies of the user's own files.
SOURCES = "src"


def get_include() -> str:
    """The folder to put on a compiler's include path for `<opgen/...>`."""
    return str(PACKAGE / "include")
