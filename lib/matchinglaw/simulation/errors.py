"""Short errors for mistakes in a rule, which name the reader's own method and line."""

import contextlib
import dataclasses
import difflib
import linecache
import re
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType

from matchinglaw.rules import Rng, Rule, is_readers
from matchinglaw.state import PlainState

POLICY, ACCEPTS, PAY, OFFER = range(4)
METHODS = ["policy", "accepts", "pay", "offer"]
DUTIES = [
    "Probabilities must be at least 0 and sum to 1. Check that it writes them into state.p, and that nothing diverged.",
    "It must return a probability, from 0 to 1. Check that nothing diverged.",
    "It must return the reward, as a finite number.",
    "It must return the number of a stimulus, counting from 0.",
]
NOT_COMPILED = "See 'What a compiled rule may use', in the book. For anything else, give compiled=False."
INDEX = "To use a variable as an index, start it as np.int64(0), or put int() round it."
# The variables that the loops add to a rule's own.
BOOKKEEPING = {"choice_count", "reward_sum", "_offer", "_collects", "log_likelihood_", "_likelihood", "_power_of_two_"}


class RuleError(ValueError):
    """A learner or schedule cannot be compiled, or misbehaved in a run."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the library's own frames."""
        return [f"RuleError: {self}"]


@contextlib.contextmanager
def briefly(compiled: bool) -> Iterator[None]:
    """Drop the library's frames from a rule's error. Only the plain engine's are worth a debugger's visit."""
    try:
        yield
    except RuleError as error:
        raise error.with_traceback(None) from (None if compiled else error.__cause__)


class Fault(Exception):
    """One of the `METHODS` gave something impossible. Its arguments are the method's number, and the value."""


def impossible(rule: Rule, method: int, trial: int, what: str) -> RuleError:
    return RuleError(f"{rule._title}.{METHODS[method]} gave {what} on trial {trial:,}. {DUTIES[method]}")


def place(file: str, line: int) -> str:
    name = "its cell" if re.search(r"ipykernel|^<", file) else Path(file).name
    return f"\n  line {line} of {name}: {linecache.getline(file, line).strip()}".rstrip(": ")


def explain(error: Exception, learner: Rule, schedule: Rule | None, trial: int) -> RuleError:
    """Return the error for something that went wrong while rules ran in plain Python."""
    if isinstance(error, Fault):
        method, value = error.args
        return impossible(schedule if schedule and method >= PAY else learner, method, trial, str(value))
    rules = [*learner._family(), *(schedule._family() if schedule else [])]
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    methods = [(*found, code, line) for code, line in frames if (found := method_of(code, rules))]
    if not methods:
        return RuleError(f"{learner._title} failed on trial {trial:,}: {error}")
    readers_own = [each for each in methods if each[0]]
    _, rule, name, code, line = (readers_own or methods)[-1]  # the innermost
    return RuleError(f"{type(rule).__name__}.{name}: {cause(error, rule)}{place(code.co_filename, line)}")


def method_of(code: CodeType, rules: list[Rule]) -> tuple[bool, Rule, str] | None:
    """Return whether the reader wrote some code, and the rule and the name under which it is a method."""
    for rule in rules:
        for cls in type(rule).__mro__:
            for name, member in vars(cls).items():
                if getattr(member, "__code__", None) is code and not name.startswith("__"):
                    return is_readers(member), rule, name
    return None


def cause(error: Exception, rule: Rule) -> str:
    if isinstance(error, dataclasses.FrozenInstanceError):
        return f"{error}. A parameter never changes, so keep what does in a variable named by start()."
    if isinstance(error, AttributeError) and isinstance(error.obj, Rng):
        return no_such_draw(str(error.name))
    if isinstance(error, AttributeError) and isinstance(error.obj, PlainState | Rule):
        frames = traceback.walk_tb(error.__traceback__)
        states = [frame.f_locals["state"] for frame, _ in frames if isinstance(frame.f_locals.get("state"), PlainState)]
        variables = states[-1].__layout__.variables if states else {}
        return no_such_name(str(error.name), variables, [field.name for field in dataclasses.fields(rule)])
    if isinstance(error, IndexError) and "valid indices" not in str(error):
        return f"it used an index beyond the end of an array ({error})."
    return str(error) if type(error) in (ValueError, TypeError) else f"{type(error).__name__}: {error}"


def no_such_draw(name: str) -> str:
    return f"rng has no {name!r}. It has random(), flip(), normal() and exponential()."


def no_such_name(name: str, variables: Iterable[str], parameters: Iterable[str]) -> str:
    valid = {each: f"state.{each}" for each in [*variables, "trial"] if each not in BOOKKEEPING and each.isidentifier()}
    valid |= {each: f"self.{each}" for each in parameters}
    nearest = difflib.get_close_matches(name, valid, n=1)
    guess = f" Did you mean {valid[nearest[0]]}?" if nearest else ""
    return f"{name!r} is not among its names.{guess} It has {', '.join(valid.values())}."
