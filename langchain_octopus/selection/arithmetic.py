"""Lets one thread at a time do the scorer's arithmetic."""

from langchain_octopus._core.forking import ForkSafeLock

ARITHMETIC = ForkSafeLock()
"""Held over runs of small numpy calls, and never over a host's code, a model or a long scan.

Each call gives up the GIL for less time than another thread needs to wake, so two threads that
interleave them are slower than one.
"""
