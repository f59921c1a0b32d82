"""Where opgen keeps what it can make again: binaries, stamps, compiled templates."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """The folder may not exist yet, and may not be writable."""
    if chosen := os.environ.get("OPGEN_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("opgen", appauthor=False)
