from tests.support.databases import chroma_server, postgres_url  # noqa: F401
