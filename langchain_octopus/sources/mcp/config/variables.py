"""Expand the `${...}` references that editors allow in an MCP config."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from langchain_octopus._core.redaction import MASK, public_url
from langchain_octopus.errors import ConfigurationError

_REFERENCE = re.compile(r"\$\{(?:(env|input):(?!-))?([^{}]+?)(?::-([^{}]*))?\}")


class Variables:
    """Expands one server's strings, and remembers in `used` which values went into them."""

    def __init__(self, workspace: Path, inputs: Mapping[str, str]) -> None:
        self.used: dict[str, str] = {}
        self._inputs = inputs
        self._predefined = {
            "workspaceFolder": str(workspace),
            "workspaceFolderBasename": workspace.name,
            "userHome": os.path.expanduser("~"),  # noqa: PTH111 (`Path.home` raises without one)
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def expand(self, text: str) -> str:
        """Expand once: a password that itself holds `${` stays as it is."""
        return _REFERENCE.sub(lambda reference: self._look_up(reference)[0], text)

    def public_url(self, template: str) -> str:
        """Return the URL that may be stored. What variables put in its path is masked too."""
        url = self.expand(template)
        parts = urlsplit(url)
        path_start = len(f"{parts.scheme}://{parts.netloc}/")
        path_end = path_start - 1 + len(parts.path)
        for reference in reversed(list(_REFERENCE.finditer(template))):
            value, secret = self._look_up(reference)
            offset = len(self.expand(template[: reference.start()]))
            start, end = max(offset, path_start), min(offset + len(value), path_end)
            if secret and start < end:
                url = url[:start] + MASK + url[end:]
        return public_url(url)

    def _look_up(self, reference: re.Match[str]) -> tuple[str, bool]:
        """Return a reference's value, and whether it may be a secret."""
        kind, name, default = reference.groups()
        if kind is None and name in self._predefined:
            return self._predefined[name], False
        values = self._inputs if kind == "input" else os.environ
        value = values.get(name)
        if not value and default is not None:
            return default, False
        if value is None and kind == "input":
            raise ConfigurationError(f'the input "{name}" has no value: pass it in inputs=')
        if value is None:
            raise ConfigurationError(f"the environment variable {name} is not set")
        self.used[name] = str(value)
        return str(value), True
