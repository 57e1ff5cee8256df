"""Changes to a function before Numba infers its types.

A reader's rule gets guards, where Numba would silently differ from Python. The library's rules get a quicker way to
index by arm, so that they can be written plainly.
"""

import operator
from typing import Any

import numpy as np
from numba import njit, types
from numba.core import analysis, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.extending import intrinsic, overload

from matchinglaw.simulation.compiler.fragments import INLINED
from matchinglaw.simulation.compiler.vectorizing import MOST_ARMS
from matchinglaw.simulation.errors import RuleError, place

PER_AGENT = {"choice", "stimulus", "previous"}  # in the library, the indices that differ between agents


class Rewrite(FunctionPass):
    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        self.function = state.func_ir
        self.function._definitions = build_definitions(self.function.blocks)
        for label, block in self.function.blocks.items():
            self.label, self.block, self.body = label, block, list[Any]()
            for statement in block.body:
                self.statement = statement
                self.body.append(self.rewrite(statement) or statement)
            self.block.body = self.body
        self.function._definitions = build_definitions(self.function.blocks)
        return True

    def rewrite(self, statement: Any) -> Any:
        raise NotImplementedError

    def evaluate(self, expression: Any) -> ir.Var:
        variable = self.block.scope.redefine("$rewritten", self.statement.loc)
        self.body.append(ir.Assign(expression, variable, self.statement.loc))
        return variable

    def call(self, function: Any, *arguments: ir.Var | str) -> ir.Expr:
        at = self.statement.loc
        given = [self.evaluate(ir.Const(each, at)) if isinstance(each, str) else each for each in arguments]
        return ir.Expr.call(self.evaluate(ir.Global(function.__name__, function, at)), given, (), at)

    def source_of(self, variable: ir.Var) -> Any:
        """Return the one thing that is assigned to a variable, or None."""
        sources = self.function._definitions[variable.name]
        return sources[0] if len(sources) == 1 else None


def operation(statement: Any) -> str | None:
    is_expression = isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr)
    return statement.value.op if is_expression else None


@register_pass(mutates_CFG=False, analysis_only=False)
class ScanForArms(Rewrite):
    """Agents that want different elements can scan an array side by side, but must look them up one by one."""

    _name = "scan_for_arms"

    def rewrite(self, statement: Any) -> Any:
        if operation(statement) == "getitem":
            array, index = statement.value.value, statement.value.index
            source = self.source_of(index)
            pair = source.items if isinstance(source, ir.Expr) and source.op == "build_tuple" else []
            if index.unversioned_name in PER_AGENT:
                statement.value = self.call(look_up, array, index)
            elif len(pair) == 2 and pair[0].unversioned_name in PER_AGENT:
                statement.value = self.call(look_up_row, array, *pair)
        elif operation(statement) == "binop" and (plain := statement.value).fn in DIVISIONS:
            statement.value = self.call(DIVISIONS[plain.fn], plain.lhs, plain.rhs)
        elif isinstance(statement, ir.SetItem) and statement.index.unversioned_name in PER_AGENT:
            change = self.source_of(statement.value)
            if isinstance(change, ir.Expr) and change.op == "inplace_binop" and change.fn in CHANGES:
                storing = self.call(CHANGES[change.fn], statement.target, statement.index, change.rhs)
            else:
                storing = self.call(store, statement.target, statement.index, statement.value)
            return ir.Assign(storing, self.block.scope.redefine("$stored", statement.loc), statement.loc)


def division(exact: Any, instruction: str) -> Any:
    """Return an operator that has no branch for whole numbers, which in the library are never negative."""

    @intrinsic
    def divide(typing: Any, left: Any, right: Any) -> Any:
        signature = typing.resolve_function_type(exact, (left, right), {})

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            if isinstance(signature.return_type, types.Integer):
                return getattr(builder, instruction)(*arguments)
            return context.get_function(exact, signature)(builder, arguments)

        return signature, emit

    return divide


# With no branch, a division of the trial's number is done once for all the agents.
DIVISIONS = {operator.floordiv: division(operator.floordiv, "udiv"), operator.mod: division(operator.mod, "urem")}


@njit(_nrt=False, **INLINED)
def look_up(array: np.ndarray, index: int) -> Any:
    if len(array) > MOST_ARMS:
        return array[index]
    entry = array[0]
    for at in range(1, len(array)):
        candidate = array[at]
        entry = candidate if at == index else entry
    return entry


@njit(_nrt=False, **INLINED)
def look_up_row(array: np.ndarray, row: int, column: int) -> Any:
    return look_up(array[:, column], row)


@njit(_nrt=False, **INLINED)
def store(array: np.ndarray, index: int, value: Any) -> None:
    if len(array) > MOST_ARMS:
        array[index] = value
        return
    for at in range(len(array)):
        old = array[at]
        array[at] = value if at == index else old


@njit(_nrt=False, **INLINED)
def add(array: np.ndarray, index: int, amount: Any) -> None:
    if len(array) > MOST_ARMS:
        array[index] += amount
        return
    for at in range(len(array)):
        old = array[at]
        array[at] = old + amount if at == index else old


@njit(_nrt=False, **INLINED)
def subtract(array: np.ndarray, index: int, amount: Any) -> None:
    add(array, index, -amount)


CHANGES = {operator.iadd: add, operator.isub: subtract}


@register_pass(mutates_CFG=False, analysis_only=False)
class KeepPythonsMeaning(Rewrite):
    _name = "keep_pythons_meaning"

    def rewrite(self, statement: Any) -> Any:
        if isinstance(statement, ir.SetItem):
            statement.value = self.evaluate(self.call(fitting, statement.target, statement.value))
        elif isinstance(statement, ir.SetAttr):
            variable = self.evaluate(ir.Expr.getattr(statement.target, statement.attr, statement.loc))
            for name in self.second_names(statement):
                self.evaluate(self.call(no_array, name, self.where(f"state.{statement.attr}")))
            statement.value = self.evaluate(self.call(fitting, variable, statement.value))
        elif operation(statement) in ("binop", "inplace_binop"):
            expression = statement.value
            sides = [expression.lhs, expression.rhs]
            constants = [
                getattr(each, "value", None)
                for each in map(self.source_of, sides)
                if isinstance(each, ir.Const | ir.Global)
            ]
            if expression.fn in (operator.pow, operator.ipow) and len(constants) < 2:
                expression.lhs = self.evaluate(self.call(as_base, *sides))
            elif expression.fn in (operator.eq, operator.ne) and any(isinstance(each, str) for each in constants):
                self.evaluate(self.call(both_text, *sides, self.where("a number")))

    def where(self, subject: str) -> str:
        name = self.function.func_id.func.__code__.co_qualname.rpartition("<locals>.")[2]
        return f"{name}\0{subject}\0{place(self.statement.loc.filename, self.statement.loc.line)}"

    def second_names(self, assignment: ir.SetAttr) -> list[ir.Var]:
        """Return the variables that still stand for what an attribute held before, once it has been assigned to."""
        names: dict[str, ir.Var] = {}
        statements = [each for block in self.function.blocks.values() for each in block.find_insts(ir.Assign)]
        for each in statements:
            source = each.value.value if operation(each) == "getitem" else each.value
            is_read = operation(each) == "getattr" and each.value.attr == assignment.attr
            if is_read or (isinstance(source, ir.Var) and source.name in names):
                names[each.target.name] = each.target
        return [variable for name, variable in names.items() if name in self.live_after() - {assignment.value.name}]

    def live_after(self) -> set[str]:
        """Return the variables whose present values are used after this statement."""
        blocks = self.function.blocks
        graph, uses = analysis.compute_cfg_from_blocks(blocks), analysis.compute_use_defs(blocks)
        on_entry = analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap)
        live = set().union(*(on_entry[label] for label, _ in graph.successors(self.label)))
        for later in reversed(self.block.body):
            if later is self.statement:
                break
            defined = {later.target.name} if isinstance(later, ir.Assign) else set()
            live = live - defined | {each.name for each in later.list_vars()} - defined
        return live


def kind_of(value: Any) -> Any:
    return types.unliteral(getattr(value, "dtype", value))


def fitting(variable: Any, value: Any) -> Any:
    """Return a value that is about to be stored, unless it is a fraction and the variable holds whole numbers."""


@overload(fitting, jit_options=INLINED, strict=False)
def choose_fitting(variable: Any, value: Any) -> Any:
    is_array = isinstance(value, types.Array)

    def checked(variable: Any, value: Any) -> Any:
        if (value % 1 != 0).any() if is_array else value % 1 != 0:
            raise ValueError("a variable that starts as whole numbers was given a fraction. Start it as 0.0")
        return value

    is_whole = isinstance(kind_of(variable), types.Integer | types.Boolean)
    return checked if is_whole and isinstance(kind_of(value), types.Float) else lambda variable, value: value


def as_base(base: Any, exponent: Any) -> Any:
    """Return a power's base, as a float if both are whole: Numba's own result would round to 0 or overflow."""


@overload(as_base, jit_options=INLINED, strict=False)
def choose_base(base: Any, exponent: Any) -> Any:
    both_whole = all(isinstance(each, types.Integer | types.Boolean) for each in (base, exponent))
    return (lambda base, exponent: 1.0 * base) if both_whole else (lambda base, exponent: base)


def refuse(where: Any, problem: str) -> RuleError:
    function, subject, line = where.literal_value.split("\0")
    return RuleError(f"Cannot compile {function}: {problem.format(subject)}{line}")


def no_array(variable: Any, where: str) -> None:
    """Compiled, an assignment overwrites an array, where Python would leave the old one to its other names."""


@overload(no_array, prefer_literal=True, strict=False)
def choose_no_array(variable: Any, where: Any) -> Any:
    if isinstance(variable, types.Array):
        raise refuse(where, "it replaces {} while it still uses the old array. Take a .copy() of that first.")
    return lambda variable, where: None


def both_text(left: Any, right: Any, where: str) -> None:
    """A number is never equal to text."""


@overload(both_text, prefer_literal=True, strict=False)
def choose_both_text(left: Any, right: Any, where: Any) -> Any:
    if any(isinstance(kind_of(each), types.Number) for each in (left, right)):
        raise refuse(where, "it compares {} with text. Arms are numbered from 0.")
    return lambda left, right, where: None
