"""Recognising a tool that the host gave both to the index and to its agent."""

from langchain_octopus.capability import Capability
from langchain_octopus.index.generation import Generation


class Identities:
    """Finds the stored capability, usable or not, that a host's tool object stands for."""

    def __init__(self, generation: Generation) -> None:
        self._known: dict[object, Capability] = {
            key: c
            for c in generation.capabilities
            for key in (
                c.capability_id,
                (c.name, str((c.original or {}).get("description", c.description))),
            )
        }

    def find(self, capability_id: object, name: str, description: str) -> Capability | None:
        return self._known.get(capability_id) or self._known.get((name, description))
