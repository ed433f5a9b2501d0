"""A conversation as it is stored: ids and numbers, and no message text."""

import json
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from langchain_octopus.errors import FormatVersionError, StorageError
from langchain_octopus.selection.evidence import Evidence
from langchain_octopus.selection.working_set import WorkingSet

SESSION_VERSION = 1


class _Versioned(BaseModel):
    version: int


class _Stored(_Versioned):
    turn: int
    held: list[str]
    needs: list[tuple[str, float, int]]
    compact: list[str]
    hidden: tuple[str, ...]
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Session:
    """One conversation between two turns."""

    working_set: WorkingSet = field(default_factory=WorkingSet)
    hidden: tuple[str, ...] = ()
    """The ids in the working set that the last request's scope did not allow."""

    @classmethod
    def loads(cls, text: str | None) -> "Session":
        if text is None:
            return cls()
        try:
            version = _Versioned.model_validate_json(text).version
            FormatVersionError.check("This conversation's state", version, SESSION_VERSION)
            stored = _Stored.model_validate_json(text)
        except ValidationError as error:
            raise _damaged() from error
        working_set = WorkingSet.from_json(stored.model_dump(exclude_none=True))
        if not working_set.needs.keys() >= set(working_set.held):
            raise _damaged()
        return cls(working_set, stored.hidden)

    def dumps(self) -> str:
        state = {"version": SESSION_VERSION, **self.working_set.to_json(), "hidden": self.hidden}
        return json.dumps(state, separators=(",", ":"))

    def describe(self, session_id: str) -> dict[str, Any]:
        """Build the dict that `Octopus.get_session` returns."""
        active = [key for key in self.working_set.held if key not in self.hidden]
        return {
            "session_id": session_id,
            "turn": self.working_set.turn,
            "active_state": {key: self.working_set.needs[key].turn for key in active},
            "active_tool_ids": active,
        }


def _damaged() -> StorageError:
    return StorageError("This conversation's state is damaged. delete_session() starts it afresh.")
