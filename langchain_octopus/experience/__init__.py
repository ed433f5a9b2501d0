"""Records which tools served which requests, and uses that to rank tools."""

from typing import TYPE_CHECKING

from langchain_octopus._core.exports import lazy_exports

if TYPE_CHECKING:
    from langchain_octopus.experience.experience import Experience, ExperienceStats
else:
    __getattr__, __dir__ = lazy_exports(
        __name__, {".experience": ["Experience", "ExperienceStats"]}
    )

__all__ = ["Experience", "ExperienceStats"]
