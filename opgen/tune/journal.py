"""What an unfinished contest has learnt, so that the next run need not learn it again."""

import json
from contextlib import suppress

from opgen.cache_folder import cache_folder
from opgen.files import digest_of


class Journal:
    """For each variant, its time in seconds or why it was rejected.

    It lives in the cache folder, so one that is missing or cut short only costs time.
    """

    def __init__(self, *identity: object) -> None:
        self._path = cache_folder() / "tuning" / f"{digest_of(*identity)}.jsonl"

    def read(self) -> dict[str, float | str]:
        findings = {}
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError):
                    match json.loads(line):
                        case [str(variant), float() | str() as finding]:
                            findings[variant] = finding
        return findings

    def note(self, variant: str, finding: float | str) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                # The line break comes first, to end a line that a kill cut short.
                file.write(f"\n{json.dumps([variant, finding])}")

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()
