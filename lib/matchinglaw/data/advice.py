"""Spell a remedy as its reader would type it: as a keyword in Python, or as `-p NAME VALUE` for a report."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any

_report: ContextVar[Mapping[str, Any] | None] = ContextVar("report", default=None)


@contextlib.contextmanager
def advising_on(parameters: Mapping[str, Any]) -> Iterator[None]:
    """Within this block, advice is about a report that has these parameters."""
    token = _report.set(parameters)
    try:
        yield
    finally:
        _report.reset(token)


def setting(name: str, value: Any) -> str:
    """Return how to give an argument this value."""
    parameters = _report.get()
    if parameters is None:
        return f"{name}={value!r}"
    if name not in parameters:  # it is a role, and a report takes all those in `columns`
        name, value = "columns", {name: value}
    # A repeated -p replaces the earlier one, so the advice must keep what the reader has already said.
    if isinstance(value, dict):
        value = {**parameters[name], **value}
    elif name == "missed":
        value = [*parameters[name], *value]
    if isinstance(value, list) and len(value) == 1 and re.fullmatch(r"-?\d+|\w[\w ]*", str(value[0])):
        value = value[0]  # one simple item needs no brackets
    text = value if isinstance(value, str) else as_yaml(value)
    return f"-p {name} {for_shell(text)}"


def as_yaml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_yaml(key)}: {as_yaml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if re.fullmatch(r"-?\w[\w. -]*", text) else json.dumps(text, ensure_ascii=False)


def for_shell(text: str) -> str:
    """Quote a word. Double quotes work on Windows too, but only single ones disarm every character."""
    if shlex.quote(text) == text:
        return text
    return shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"'
