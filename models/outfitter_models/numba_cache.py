"""Where Numba keeps a module's machine code.

Numba compiles in the constants and functions that a function takes from other files, but checks only the function's
own file for edits. So the folder is named after the module's source and that of every module it imports.
"""

import ast
import sys
import zlib
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

MODELS = __name__.partition(".")[0]


@cache
def cache_folder(module: str, chosen: str) -> str:
    """`chosen` is the user's NUMBA_CACHE_DIR, if any."""
    roots = {name: Path(str(sys.modules[name].__file__)).parent for name in (MODELS, module.partition(".")[0])}
    return str(Path(chosen or roots[MODELS] / "__pycache__", f"numba-{source_digest(module, roots):x}"))


def source_digest(module: str, roots: dict[str, Path]) -> int:
    """A checksum of `module` and all that it imports, directly or not, from the packages in the folders `roots`."""
    sources, waiting = dict[str, bytes](), [module]
    while waiting:
        name = waiting.pop()
        if name not in sources and (path := _file_of(name, roots)):
            sources[name] = path.read_bytes()
            waiting += _imports(sources[name], name if path.stem == "__init__" else name.rpartition(".")[0])
    return zlib.crc32(b"".join(sources[name] for name in sorted(sources)))


def _file_of(module: str, roots: dict[str, Path]) -> Path | None:
    package, *parts = module.split(".")
    if package not in roots:
        return None
    path = roots[package].joinpath(*parts)
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


@cache
def _imports(source: bytes, package: str) -> list[str]:
    return list(_imported_by(ast.parse(source), package))


def _imported_by(node: ast.AST, package: str) -> Iterator[str]:
    """Names that may be modules. What a function imports is no global, so Numba cannot see it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from (alias.name for alias in child.names)
        elif isinstance(child, ast.ImportFrom):
            parent = resolve_name("." * child.level + (child.module or ""), package)
            yield from (parent, *(f"{parent}.{alias.name}" for alias in child.names))
        elif not isinstance(child, ast.FunctionDef | ast.expr):
            yield from _imported_by(child, package)
