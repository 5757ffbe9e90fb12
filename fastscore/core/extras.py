"""Libraries that are heavy, and so optional."""

from importlib import import_module
from types import ModuleType

from fastscore.core.errors import InputError


def from_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"{purpose} needs the {extra} extra: pip install '.[{extra}]' in fastscore's folder."
        ) from None
