"""A notebook's parameters: declared once, with types, in its parameters cell, and checked before anything runs."""

import ast
import contextlib
import os
from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple, get_args

import yaml
from pydantic import AfterValidator, BeforeValidator, Field

from matchinglaw.checks import Fraction, Probability, check, unknown

SITE = "MATCHINGLAW_SITE"  # set in the kernels whose results go into a site
WITHHELD = "withheld"
AS_TYPED = "as typed"  # marks the types that hold a reader's own words


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def distinct(values: list[Any]) -> list[Any]:
    return sorted(set(values))


def as_typed(value: Any) -> Any:
    """Read [a, b] or {a: b} with every item as text. Ordinary YAML would make `no` false, and 010 eight."""
    if not (isinstance(value, str) and value.startswith(("[", "{"))):
        return value
    try:
        return yaml.load(value, yaml.BaseLoader)
    except yaml.YAMLError:
        raise ValueError("close its brackets, and put quotes round any item that has punctuation in it") from None


def items_as_typed(value: Any) -> list[Any]:
    """Papermill makes an object of None or True, and YAML of an inner []. Each goes back to how it was spelt."""
    items = as_list(as_typed(value))
    if any(isinstance(item, dict) for item in items):
        raise ValueError("give a list such as [a, b], with quotes round any item that has punctuation in it")
    return [item if isinstance(item, str) or type(item) in (int, float) else str(item) for item in items]


def codes_as_typed(value: Any) -> list[Any]:
    return ["[]"] if value == "[]" else items_as_typed(value)


def places_as_typed(value: Any) -> str | list[str]:
    is_list = isinstance(value, list | tuple) or (str(value).startswith("[") and str(value).endswith("]"))
    return [str(each) for each in items_as_typed(value)] if is_list else str(value)


def for_site() -> bool:
    return SITE in os.environ


# Types for parameters cells. They have plain names, which is all that `papermill --help-notebook` can show.
TwoRates = Annotated[list[Fraction], Field(min_length=2, max_length=2)]
Rates = Annotated[list[Fraction], Field(min_length=2, max_length=6)]
Trials = Annotated[int, Field(ge=1_000, le=10**9)]
Agents = Annotated[int, Field(ge=2, le=10**5)]
Step = Annotated[float, Field(ge=1e-5, le=1)]
Payoffs = Annotated[list[Probability], Field(min_length=2, max_length=6)]
Items = Annotated[list[Any], BeforeValidator(items_as_typed), AS_TYPED]
Codes = Annotated[list[Any], BeforeValidator(codes_as_typed), AS_TYPED]
Pairs = Annotated[dict[Any, Any], BeforeValidator(as_typed), AS_TYPED]
Data = Annotated[str | list[str], BeforeValidator(places_as_typed), AS_TYPED]
Lengths = Annotated[
    list[Annotated[int, Field(ge=10)]], BeforeValidator(as_list), Field(min_length=1), AfterValidator(distinct)
]


class Declaration(NamedTuple):
    annotation: str
    default: Any


def declarations(source: str) -> dict[str, Declaration]:
    """Return the annotated assignments in a cell. A default that is not a literal is kept as its source."""
    found = {}
    for node in statements(source):
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and node.value:
            default = ast.unparse(node.value)
            with contextlib.suppress(ValueError):
                default = ast.literal_eval(node.value)
            found[node.target.id] = Declaration(ast.unparse(node.annotation), default)
    return found


def declared_in(notebook: dict[str, Any]) -> dict[str, Declaration]:
    cells = [cell for cell in notebook["cells"] if "parameters" in cell["metadata"].get("tags", [])]
    return {name: each for cell in cells for name, each in declarations("".join(cell["source"])).items()}


def statements(source: str) -> list[ast.stmt]:
    try:
        return ast.parse(source).body
    except SyntaxError:  # an earlier attempt, in an interactive session
        return []


def require_known(names: Iterable[str], valid: Iterable[str]) -> None:
    for name in names:
        if name not in valid and not name.startswith("PAPERMILL_"):
            raise unknown("parameter", name, valid)


def injected_names(cells: list[str]) -> list[str]:
    """Return the names that papermill's own cell sets."""
    injected = [node for cell in cells if cell.startswith("# Parameters\n") for node in statements(cell)]
    return [ast.unparse(node.targets[0]) for node in injected if isinstance(node, ast.Assign)]


def settle(cells: list[str], namespace: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Check and convert the parameters in a namespace, given the cells run so far. Return all, and the overridden."""
    # A kernel cannot see tags, so the parameters cell is the last that declared `seed`.
    starts = [at for at, cell in enumerate(cells) if "seed" in declarations(cell)]
    if not starts:
        raise ValueError(
            "Run the parameters cell first. It declares each parameter with a type, as in `seed: Whole = 1`."
        )
    since = cells[starts[-1] :]
    declared = declarations(since[0])
    require_known(injected_names(since), declared)
    values, changed = {}, {}
    for name, (annotation, default) in declared.items():
        kind = eval(annotation, namespace)  # the notebook's own code, which has already run
        namespace[name] = values[name] = convert(name, namespace[name], kind)
        if values[name] != default:
            changed[name] = values[name]
    return values, changed


def convert(name: str, value: Any, kind: Any) -> Any:
    """Papermill passes `[0.2, 0.05]` and `false` as text, and `2024` as a number, whichever was wanted."""
    if kind is str:
        return check(name, str(value) if value is None or isinstance(value, int | float) else value, kind)
    if AS_TYPED in get_args(kind):
        return check(name, value, kind)
    if isinstance(value, str):
        with contextlib.suppress(yaml.YAMLError):
            value = yaml.safe_load(value)
    if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
        raise ValueError(f"{name} cannot be {value}: it is not a switch.")
    return check(name, value, kind)


def without_folders(value: Any) -> Any:
    """Reduce the full paths in a parameter's value to file names."""
    if isinstance(value, list):
        return [without_folders(each) for each in value]
    return os.path.basename(value.rstrip("/")) if isinstance(value, str) and os.path.isabs(value) else value
