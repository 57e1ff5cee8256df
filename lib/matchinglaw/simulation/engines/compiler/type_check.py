"""Refuse an operation on types for which Numba's meaning is not Python's."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import ir

from matchinglaw.simulation.engines.compiler import subset
from matchinglaw.simulation.engines.compiler.flow import (
    ALWAYS_REAL,
    GIVEN,
    HIDDEN,
    HIDDEN_TRUTH,
    HIDDEN_WHOLE,
    NEW,
    PYTHON,
    STATE,
    TUPLE,
    Flow,
    Summary,
    hidden_by,
    places,
)
from matchinglaw.simulation.engines.compiler.kinds import is_array, is_number, numbers_of, operation, parts_of
from matchinglaw.simulation.engines.compiler.reports import refuse
from matchinglaw.simulation.engines.compiler.subset import is_among
from matchinglaw.simulation.errors import INDEX, NOT_COMPILED

TRUTH = "Put int() round it, or multiply an array by 1."
ARRAY = "Put np.asarray() round it."
WHOLE = "Write it with a decimal point, or put float() round it."


class TypeCheck:
    """Checks each statement of a function, and leaves a `summary` for the checks of its callers."""

    def __init__(self, function: Any, flow: Flow, result: Any) -> None:
        self.function, self.flow = function, flow
        self.replaces, returns = set[str](), set[str]()
        self.infers_types = self.needs_arrays = False
        for self.label, self.statement in flow.statements():
            statement = self.statement
            if isinstance(statement, ir.Assign):
                self.check_assignment(statement.value, statement.target)
            elif isinstance(statement, ir.SetItem | ir.StaticSetItem):
                self.check_index(statement.target, flow.index_of(statement))
                self.check_store(statement.target, statement.value)
            elif isinstance(statement, ir.SetAttr):
                self.check_variable(statement.target, statement.attr, statement.value)
            elif isinstance(statement, ir.Return):
                returns |= flow.facts(statement.value) | hidden_by(flow.type(statement.value), result)
        self.summary = Summary(frozenset(returns), frozenset(self.replaces), self.infers_types, self.needs_arrays)

    def require(self, holds: object, problem: str, remedy: str = NOT_COMPILED) -> None:
        if not holds:
            refuse(self.function, self.statement, problem, remedy)

    def require_array(self, *variables: ir.Var) -> None:
        """A parameter that is a tuple is compiled as an array, but may do only what a tuple can."""
        self.require(TUPLE not in self.flow.facts(*variables), "it uses a tuple as an array", ARRAY)
        self.needs_arrays |= any(self.flow.facts(each) >= {GIVEN, PYTHON} for each in variables)

    def check_assignment(self, source: Any, target: ir.Var) -> None:
        flow, op, kind = self.flow, operation(source), self.flow.type(target)
        for number in filter(is_number, numbers_of(kind)):
            self.require(number in subset.NUMBERS, f"it has a number of type {number}", "Use float, int or bool.")
        self.require(not is_array(kind) or getattr(kind, "ndim", 1), "it makes an array of no dimensions", "Use `if`.")
        if op in ("binop", "inplace_binop", "unary"):
            self.check_operator(source.immutable_fn if op == "inplace_binop" else source.fn, flow.operands(source))
            if op == "inplace_binop" and not is_number(kind):
                self.check_in_place(source)
        elif op == "call":
            self.check_call(source, target)
        elif op == "getattr":
            self.check_attribute(source.value, source.attr)
        elif op in ("getitem", "static_getitem"):
            self.check_index(source.value, flow.index_of(source))
        elif op == "build_list":
            self.require(all(map(is_number, parts_of(kind))), "it has a list of something other than numbers")
            self.require(not flow.may_all_be_whole(source.items), "this list may hold only whole numbers", WHOLE)
        if is_array(kind) and op in ("binop", "call") and not flow.summaries(source):
            self.check_new_array(source, target)

    def check_operator(self, function: Any, operands: list[ir.Var]) -> None:
        flow = self.flow
        kinds, truths = [flow.type(each) for each in operands], [flow.is_truth(each) for each in operands]
        repeats_a_list = function is operator.mul and isinstance(kinds[0], types.List) and not truths[1]
        is_about_none = function in (operator.is_, operator.is_not) and types.none in kinds
        if repeats_a_list or is_about_none or (function is operator.contains and is_number(kinds[1])):
            return
        self.require(function in subset.OPERATORS, "it uses an operator that does not compile")
        arrays = [each for each in operands if is_array(flow.type(each))]
        are_numeric = all(is_number(kind) or is_array(kind) for kind in kinds)
        self.require(are_numeric, "it uses an operator on a tuple or list", ARRAY)
        if arrays and not any(flow.is_numpys(each) for each in arrays):  # NumPy would convert the other
            self.require_array(*arrays)
        if function in (operator.add, operator.sub):
            self.require(not all(truths), "it does arithmetic on truth values", TRUTH)
        elif function in subset.ARITHMETIC and function not in (operator.mul, operator.truediv):
            inverts_a_mask = function is operator.invert and arrays
            self.require(inverts_a_mask or not any(truths), "it does arithmetic on truth values", TRUTH)
        if arrays and any(map(flow.is_real, operands)):  # Numba makes 1 // 0.1 ten in an array, and NumPy nine
            problem = "it uses // or % on floats in an array"
            self.require(function not in (operator.floordiv, operator.mod), problem, "Use a for loop.")
        elif arrays:
            is_plain = function is not operator.pow or getattr(kinds[-1], "literal_value", -1) >= 0
            self.require(is_plain, "it raises whole numbers to a power that may be negative", WHOLE)
            self.require(function not in (operator.lshift, operator.rshift), "it shifts an array", "Use a for loop.")

    def check_in_place(self, source: ir.Expr) -> None:
        flow, kind = self.flow, self.flow.type(source.lhs)
        is_writable = isinstance(kind, types.Array) and kind.mutable
        self.require(is_writable, "it updates something other than a number or an array of its own", "Write x = x + y.")
        self.require(getattr(flow.type(source.rhs), "ndim", 0) <= kind.ndim, "the right side has too many dimensions")
        gives_reals = flow.is_real(source.rhs) or source.immutable_fn is operator.truediv
        keeps_type = {
            types.float64: True,
            types.int64: not gives_reals,
            types.boolean: numbers_of(flow.type(source.rhs)) == [types.boolean] and not gives_reals,
        }
        self.require(keeps_type[kind.dtype], "an array of whole numbers or truth values cannot hold the result", WHOLE)

    def check_call(self, source: ir.Expr, target: ir.Var) -> None:
        flow = self.flow
        function, operands = flow.function(source), flow.operands(source)
        self.require(not source.vararg and not source.varkwarg, "it passes *arguments", "Name each of them.")
        summaries = flow.summaries(source)
        if summaries or not is_among(function, subset.PLAIN):
            self.require(HIDDEN_TRUTH not in flow.facts(*operands), "it passes on what may be a truth value", TRUTH)
        if summaries:
            if any(each.infers_types for each in summaries):
                self.infers_types = True
                self.require(HIDDEN_WHOLE not in flow.facts(*operands), "it passes what may be whole", WHOLE)
            if any(each.needs_arrays for each in summaries):
                self.require_array(*operands)
            self.require_no_other_name(frozenset[str]().union(*(each.replaces for each in summaries)))
        elif function == "append":
            self.check_store(flow.source(source.func).value, operands[0])
        else:
            self.check_arguments(function, operands, dict(source.kws))

    def check_arguments(self, function: Any, operands: list[ir.Var], keywords: dict[str, ir.Var]) -> None:
        flow, name = self.flow, getattr(function, "__name__", function)
        self.require(is_among(function, subset.FUNCTIONS), f"it cannot use {name}")
        fits = len(operands) - len(keywords) <= subset.MOST_ARGUMENTS.get(function, getattr(function, "nin", 2))
        self.require(fits and keywords.keys() <= {"axis", "dtype"}, f"{name} does not compile with these arguments")
        if is_among(function, subset.COMPUTING):
            self.require(not any(map(flow.is_truth, operands)), f"it gives {name} a truth value", TRUTH)
        if is_among(function, [np.clip, "clip"]):
            has_single_limits = not any(is_array(flow.type(each)) for each in operands[1:])
            self.require(has_single_limits, "it clips to an array", "Use np.minimum and np.maximum.")
        if function is np.power:
            self.require(any(map(flow.is_real, operands)), "it raises whole numbers to a power", WHOLE)
        if function == "fill":
            self.require(flow.is_real(operands[0]) or not flow.is_real(operands[1]), "it may store a fraction", WHOLE)
        if function is abs:
            self.require_array(*operands)
        elif is_among(function, [bool, int, float, round, *subset.MATH]):
            is_single = not any(is_array(flow.type(each)) for each in operands)
            self.require(is_single, f"it gives {name} an array", "Use len(), .any() or NumPy's own function.")

    def check_new_array(self, source: ir.Expr, target: ir.Var) -> None:
        """NumPy takes an array's type from the values, and compiled code from their types."""
        flow, operands = self.flow, self.flow.operands(source)
        function = flow.function(source) if source.op == "call" else source.fn
        reals = [each for each in operands if flow.is_real(each)]
        if is_among(function, [np.array, np.asarray, np.full, np.full_like, "astype"]) and reals:
            is_cut_short = flow.type(target).dtype == types.int64
            self.require(not is_cut_short, "it turns floats into whole numbers all at once", "Use int() on each.")
        names_a_type = source.op == "call" and "dtype" in dict(source.kws)
        if flow.is_real(target) and not names_a_type and function not in ALWAYS_REAL:
            self.require(not flow.may_all_be_whole(operands), "this may be an array of whole numbers in Python", WHOLE)
            self.infers_types |= bool(reals) and not any(is_array(flow.type(each)) for each in reals)

    def check_attribute(self, owner: ir.Var, name: str) -> None:
        kind = self.flow.type(owner)
        if is_array(kind):
            self.require_array(owner)
            self.require(name in subset.ARRAY_ATTRIBUTES, f"it cannot use an array's {name}")
        elif is_number(kind) or isinstance(kind, types.List):
            self.require(name == "append", f"it cannot use the {name} of a number or a list")

    def check_index(self, owner: ir.Var, index: ir.Var | None) -> None:
        flow = self.flow
        if index is None:
            return
        kind = flow.type(index)
        if is_array(kind):
            is_mask = kind.dtype == types.boolean and kind.ndim == getattr(flow.type(owner), "ndim", 0) == 1
            self.require(is_mask, "an array can be an index only as a row of truth values", "Use a for loop.")
            self.require_array(owner, index)
            return
        self.require(not flow.is_truth(index), "it uses a truth value as an index", TRUTH)
        parts = kind.types if isinstance(kind, types.BaseTuple) else [kind]
        listed = types.Integer | types.SliceType | types.NoneType | types.EllipsisType
        self.require(all(isinstance(each, listed) for each in parts), "it has an index of another kind", INDEX)
        if not isinstance(kind, types.Integer | types.SliceType):
            self.require_array(owner)

    def check_store(self, target: ir.Var, value: ir.Var) -> None:
        flow, kind, given = self.flow, self.flow.type(target), self.flow.type(value)
        if isinstance(kind, types.List):
            is_alike = types.unliteral(given) == kind.dtype and not flow.facts(value) & HIDDEN
            self.require(is_alike, "it mixes kinds of number in a list", "Put float() round each, or use an array.")
            return
        if not is_number(given):
            is_safe = flow.is_real(target) or not flow.is_real(value)
            self.require(is_safe, "it stores floats in an array of whole numbers", WHOLE)
        index = flow.index_of(self.statement)
        for other in (index, value) if is_array(flow.type(index)) else ():  # Numba stores through a mask as it reads
            if is_array(flow.type(other)) and flow.type(other).dtype == kind.dtype:
                is_apart = flow.is_new(other) and not places(flow.facts(other) & flow.facts(target))
                self.require(is_apart, "the two sides may overlap", "Take a .copy().")

    def check_variable(self, owner: ir.Var, name: str, value: ir.Var) -> None:
        kind, remedy = self.flow.type(owner), "Keep what changes in a variable named by start()."
        self.require(getattr(kind, "is_state", False) and name in kind.slots, f"it cannot change {name}", remedy)
        is_single = not kind.slots[name].shape
        self.require(is_number(self.flow.type(value)) == is_single, f"state.{name} must keep its shape", "Use [:].")
        if not is_single:
            self.check_replacement(name, value)
            keeps_type = self.flow.type(value).dtype == kind.type_of(kind.slots[name]).dtype
            self.require(keeps_type, f"state.{name} must keep its type", f"Write state.{name}[:] = ...")

    def check_replacement(self, name: str, value: ir.Var) -> None:
        """Python would give a variable another array. Compiled code copies into the one that it has."""
        flow, variable = self.flow, STATE + name
        if flow.is_variable(value, name):
            return
        homes = places(flow.facts(value))
        is_own = is_array(flow.type(value)) and all(each.startswith(NEW) for each in homes - {variable})
        remedy = f"Copy the values, as in state.{name}[:] = ..."
        self.require(is_own, f"state.{name} would become a second name for something else", remedy)
        live = flow.live_after(self.label, self.statement)
        self.require(not any(flow.known[each] & homes - {variable} for each in live), "one array has two names", remedy)
        self.require_no_other_name(frozenset([variable]))

    def require_no_other_name(self, replaced: frozenset[str]) -> None:
        self.replaces |= replaced
        live = self.flow.live_after(self.label, self.statement) if replaced else set()
        for variable in sorted(replaced):
            in_use = any(self.flow.known[each] & {variable, GIVEN} for each in live)
            problem = f"it replaces {variable[1:]} while it may still use the old array"
            self.require(not in_use, problem, "Take a .copy() of that first.")
