"""The error for stored data that is not as it was written."""

from langchain_octopus.errors import StorageError


class DamagedIndexError(StorageError):
    """A generation is there but its data is not whole. Never for a fault of the machine."""
