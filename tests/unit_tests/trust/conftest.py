from tests.unit_tests.graph.conftest import index_of, start, surface, sync  # noqa: F401
