"""The lists of stop words that bm25s ships."""

from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType


def stop_words(*languages: str) -> frozenset[str]:
    """The stop words of all `languages`, named as in `bm25s.stopwords`."""
    lists = (getattr(_module(), f"STOPWORDS_{language}") for language in languages)
    return frozenset().union(*lists)


@cache
def _module() -> ModuleType:
    # Importing it would run the package, which imports SciPy, Numba and JAX where it finds them.
    package = find_spec("bm25s")
    spec = package and PathFinder.find_spec("bm25s.stopwords", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("No module named 'bm25s.stopwords'. Run: pip install bm25s")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
