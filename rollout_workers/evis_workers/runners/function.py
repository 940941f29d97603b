"""Import a function that the operator named. No task or context ever reaches this."""

import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evis.errors import EvisError

_REFERENCE = re.compile(r"(?P<module>[^:]+):(?P<name>[A-Za-z_][\w.]*)")


def is_reference(text: str) -> bool:
    return _REFERENCE.fullmatch(text) is not None


def load_function(reference: str) -> Callable[..., Any]:
    """The callable at ``module:function`` or ``path/to/file.py:function``."""
    match = _REFERENCE.fullmatch(reference)
    if match is None:
        raise EvisError(f"{reference!r} is not of the form module:function or file.py:function.")
    folder, module = Path.cwd(), match["module"]
    if module.endswith(".py"):
        folder, module = Path(module).resolve().parent, Path(module).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(f"{module}:{match['name']}")
    except (ImportError, AttributeError, ValueError) as error:
        raise EvisError(f"Cannot load {reference} from {folder}: {error}") from error
    if not callable(function):
        raise EvisError(f"{reference} is a {type(function).__name__}, which cannot be called.")
    return function
