"""Jinja, over the built-in templates and any folders of the user's."""

import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2

from opgen.diagnostics import Diagnostic, Span, SpecError
from opgen.expr import cpp, text
from opgen.resources import TEMPLATES

SUFFIX = ".jinja"


class Templates:
    def __init__(self, folders: Sequence[Path]) -> None:
        """A later folder overrides an earlier one."""
        self.folders = folders
        own = jinja2.FileSystemLoader(TEMPLATES)
        self._environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader(
                [
                    jinja2.FileSystemLoader(folders[::-1], encoding="utf-8-sig"),
                    own,
                    jinja2.PrefixLoader({"opgen": own}),
                ]
            ),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self._environment.filters |= {
            "cpp_string": cpp.string_literal,
            "python_string": text.string_literal,
        }
        self.overridden = {name for folder in folders for name in _listed(folder)}

    def added(self) -> list[str]:
        """The user's templates that make files of their own, without their suffix."""
        names = self.overridden - set(_listed(TEMPLATES)) if self.overridden else set()
        partial = {n for n in names if Path(n).name.replace("__op__", "x")[0] == "_"}
        return sorted(names - partial)

    def render(self, template: str, path: str, /, **context: object) -> bytes:
        """The file `path`, from a template that is named without its suffix."""
        try:
            found = self._environment.get_template(template + SUFFIX)
            rendered = found.render(context, template=template + SUFFIX)
        except Exception as error:
            if not self.folders:
                raise
            raise self._located(error, template) from None
        if template in self.overridden and path.endswith((".py", ".pyi")):
            rendered = self._formatted(rendered, template, path)
        return rendered.encode()

    def _formatted(self, source: str, template: str, path: str) -> str:
        import black

        try:
            return black.format_str(source, mode=black.Mode(is_pyi=path.endswith("i")))
        except Exception as error:
            message = f"this template makes {path}, which is not Python: {error}"
            raise SpecError(Diagnostic(self.start(template), message)) from None

    def _located(self, error: Exception, template: str) -> SpecError:
        """Jinja puts each template's own file and line in the traceback."""
        frames = traceback.extract_tb(error.__traceback__)
        spans = [
            Span(f.filename, f.lineno or 1, 1) for f in frames if SUFFIX in f.filename
        ]
        message = f"{type(error).__name__}: {getattr(error, 'message', None) or error}"
        return SpecError(
            Diagnostic(spans[-1] if spans else self.start(template), message)
        )

    def start(self, template: str) -> Span:
        paths = (
            each / (template + SUFFIX) for each in (*self.folders[::-1], TEMPLATES)
        )
        return Span(str(next(filter(Path.is_file, paths))), 1, 1)


def _listed(folder: Path) -> Iterator[str]:
    for path in folder.rglob(f"*{SUFFIX}"):
        name = path.relative_to(folder).as_posix()
        # Editors leave hidden files beside those that they have open.
        if path.is_file() and not path.name.startswith("."):
            yield name.removesuffix(SUFFIX)
