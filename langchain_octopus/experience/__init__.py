"""What past use teaches the ranking."""

from langchain_octopus.experience.experience import Experience, ExperienceStats

__all__ = ["Experience", "ExperienceStats"]
