"""Markdown that shows text as text."""

import inspect
import re
from collections.abc import Iterable, Sequence
from typing import Any


class Markup(str):
    """Markdown that is meant as such, and is not escaped."""


def escape(value: Any) -> str:
    """Return Markdown that shows a value literally, on one line, whatever markup it contains."""
    if isinstance(value, Markup):
        return value
    text = number_as_text(value) if isinstance(value, int | float) else str(value)
    # Entities mean the same to Sphinx and JupyterLab.
    text = re.sub(r"[\\`*_{}\[\]<>#|$&~!]", lambda match: f"&#{ord(match[0])};", " ".join(text.split()))
    text = re.sub(r"&#(36|92);", r"<span>\g<0></span>", text)  # MathJax does not look for $ or \( across elements
    # An invisible joiner stops an address from becoming a link.
    return re.sub(r"(://|@|www\.)", lambda match: f"{match[0][:-1]}\u2060{match[0][-1]}", text)


def number_as_text(number: float) -> str:
    keeps_its_digits = isinstance(number, int) or hasattr(number, "low")  # an `Estimate` chooses its own
    text = str(number) if keeps_its_digits else f"{number:.4g}"
    return re.sub(r"(?<!e)-", "−", text).replace("nan", "none")


def with_minus_signs(prose: str) -> str:
    """Give negative numbers a true minus sign in place of a hyphen."""
    return re.sub(r"(?<=[ (])-(?=\d)", "−", prose)


def tidy(markdown: str) -> str:
    """Remove a string literal's indentation, and give negative numbers a true minus sign."""
    return with_minus_signs(inspect.cleandoc(markdown))


def table(header: Sequence[Any], rows: Iterable[Iterable[Any]], most: int | None = None) -> str:
    rows = list(rows)
    lines = [map(escape, header), ["---"] * len(header), *(map(escape, row) for row in rows[:most])]
    rest = f"\n\nThese are the first {most:,} of {len(rows):,} rows." if most and len(rows) > most else ""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) + rest
