"""Lets a package export names without importing their modules until they are used (PEP 562)."""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec


def lazy_exports(
    package: str, names_by_module: Mapping[str, Sequence[str]]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Make the `__getattr__` and `__dir__` of a package.

    Args:
        package: The package's `__name__`.
        names_by_module: The names to export from each module, given relative to the package.
    """
    module_of = {name: module for module, names in names_by_module.items() for name in names}
    namespace = vars(sys.modules[package])

    def get_attribute(name: str) -> object:
        if name in module_of:
            namespace[name] = getattr(import_module(module_of[name], package), name)
            return namespace[name]
        # So that `langchain_octopus.errors` works after a plain `import langchain_octopus`.
        if name.isidentifier() and not name.startswith("_") and find_spec(f".{name}", package):
            return import_module(f".{name}", package)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    def list_attributes() -> list[str]:
        return sorted({*namespace, *module_of})

    return get_attribute, list_attributes
