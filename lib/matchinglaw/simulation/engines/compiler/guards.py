"""Turn a typed function into LLVM's instructions, with a guard wherever Python might not give the same number.

Guards only raise doubts. Most cost nothing, since LLVM can see that an index from `range(len(...))` is in range.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.core import analysis, cgutils, ir
from numba.core.lowering import Lower
from numba.extending import register_jitable

from matchinglaw.simulation.engines.compiler import numerics
from matchinglaw.simulation.engines.compiler.doubts import call, doubt_if, flag_in, give_up_if
from matchinglaw.simulation.engines.compiler.flow import NUMPY
from matchinglaw.simulation.engines.compiler.kinds import is_array, is_number, operation
from matchinglaw.simulation.engines.compiler.lanes import WORD, from_the_start, get_attribute

MOST_ARMS = 64  # beyond this, compiling for many agents at once would take longer than it saves
PER_AGENT = {"choice", "stimulus", "previous"}  # indices that are likely to differ between agents
REAL = llvm.DoubleType()
LARGE, EXACT = 2**62, 2**53  # below these, whole numbers can be added, and floats hold them exactly
MINUS_ZERO = WORD(-(2**63))
SHIFTS = (operator.lshift, operator.rshift)
TO_WHOLE = (int, round, abs, np.int64, math.floor, math.ceil, math.trunc)


@register_jitable
def second(_: np.ndarray, other: np.ndarray) -> np.ndarray:
    return other


@register_jitable
def copy_of_second(_: np.ndarray, other: np.ndarray) -> np.ndarray:
    return other.copy()


@register_jitable
def is_minus_zero(value: float) -> bool:
    return value == 0 and math.copysign(1.0, value) < 0


def starts_with_minus_zero(values: np.ndarray) -> bool:
    """Numba's cumsum adds the first term to 0, which loses the sign of −0."""
    return values.size > 0 and is_minus_zero(values.flat[0])


def has_odd_root(values: np.ndarray, exponent: float) -> bool:
    """NumPy takes an array's power of ½ as a square root, which differs at −0 and at −∞."""
    if exponent == 0.5:
        for value in values.flat:
            if value == -math.inf or is_minus_zero(value):
                return True
    return False


def make_zeros_positive(values: np.ndarray) -> None:
    for at in np.ndindex(values.shape):
        values[at] += 0.0


class Lowering(Lower):
    """For the engine's own functions. It differs from Numba's in how it calls, and how it finds an element."""

    is_guarded = False

    def init(self) -> None:
        super().init()
        self.flow = self.metadata["flow"]
        self.amounts: dict[Any, Any] = {}

    def _lower_call_normal(self, function: Any, expression: Any, signature: Any) -> Any:
        if not isinstance(function, types.Dispatcher):
            return super()._lower_call_normal(function, expression, signature)
        arguments = self.fold_call_args(function, signature, expression.args, expression.vararg, expression.kws)
        return call(self.context, self.builder, function.dispatcher.get_compile_result(signature), arguments)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op in ("getitem", "static_getitem") and self.is_element(expression.value, expression):
            item = self.typeof(expression.value.name).dtype
            return self.context.cast(self.builder, self.reach(expression.value, expression), item, result)
        if expression.op == "inplace_binop" and is_number(result):
            self.amounts[expression] = self.loadvar(expression.rhs.name)
        return super().lower_expr(result, expression)

    def lower_inst(self, statement: Any) -> None:
        if not (isinstance(statement, ir.SetItem | ir.StaticSetItem) and self.is_element(statement.target, statement)):
            return super().lower_inst(statement)
        builder, item = self.builder, self.typeof(statement.target.name).dtype
        if change := self.change_made_by(statement):
            amount = self.context.cast(builder, self.amounts[change], self.typeof(change.rhs.name), item)
            apply = self.context.get_function(change.immutable_fn, item(item, item))
            self.reach(statement.target, statement, lambda old: apply(builder, (old, amount)))
        else:
            value = self._cast_var(statement.value, item)
            self.reach(statement.target, statement, lambda _: value)

    def is_element(self, array: ir.Var, access: Any) -> bool:
        kind, index = self.typeof(array.name), self.flow.index_of(access)
        if not isinstance(kind, types.Array) or index is None:
            return False
        parts = getattr(self.typeof(index.name), "types", [self.typeof(index.name)])
        return len(parts) == kind.ndim and all(isinstance(each, types.Integer) for each in parts)

    def is_per_agent(self, access: Any) -> bool:
        """Guess whether an element's first index differs between agents. Only speed depends on the answer."""
        index = self.flow.index_of(access)
        source = self.flow.source(index)
        first = source.items[0] if operation(source) == "build_tuple" else index
        return first.unversioned_name in PER_AGENT

    def change_made_by(self, store: Any) -> Any:
        """Return the sum in `array[choice] += amount`, if nothing can touch the element between its read and this."""
        flow, change = self.flow, self.flow.source(store.value)
        if not (self.is_per_agent(store) and operation(change) == "inplace_binop" and change in self.amounts):
            return None
        read, sources = flow.source(change.lhs), [getattr(each, "value", None) for each in self._cur_ir_block.body]
        since = [at for at, each in enumerate(sources) if each is read]
        if operation(read) != "getitem" or (read.value, read.index) != (store.target, store.index) or not since:
            return None
        until = next(at for at, each in enumerate(self._cur_ir_block.body) if each is store)
        between = self._cur_ir_block.body[since[0] : until]
        is_quiet = all(isinstance(each, ir.Assign | ir.Del) for each in between) and not any(
            operation(each) in ("call", "inplace_binop") and each is not change for each in sources[since[0] : until]
        )
        keeps_type = self.typeof(store.value.name) == self.typeof(store.target.name).dtype
        return change if is_quiet and keeps_type and change.immutable_fn in (operator.add, operator.sub) else None

    def reach(self, variable: ir.Var, access: Any, update: Any = None) -> Any:
        """Emit the load of an element or, given a function from its old value to its new one, the store."""
        context, builder, kind = self.context, self.builder, self.typeof(variable.name)
        array = context.make_array(kind)(context, builder, self.loadvar(variable.name))
        shape, index = cgutils.unpack_tuple(builder, array.shape), self.loadvar(self.flow.index_of(access).name)
        given = [index] if index.type == WORD else cgutils.unpack_tuple(builder, index)
        indices = [from_the_start(builder, *each) for each in zip(given, shape, strict=True)]
        outside = [builder.icmp_unsigned(">=", *each) for each in zip(indices, shape, strict=True)]

        def visit(row: Any, is_wanted: Any = None) -> Any:
            address = cgutils.get_item_pointer(context, builder, kind, array, [row, *indices[1:]])
            old = context.unpack_value(builder, kind.dtype, address)
            if update:
                new = update(old) if is_wanted is None else builder.select(is_wanted, update(old), old)
                context.pack_value(builder, kind.dtype, new, address)
            return old

        is_scanned = self.is_per_agent(access)
        for each in outside[1 if is_scanned else 0 :] if self.is_guarded else []:
            give_up_if(builder, each)
        if not is_scanned:
            return visit(indices[0])
        # Agents that want different elements can scan an array side by side, but must look them up one by one.
        found = cgutils.alloca_once(builder, context.get_value_type(kind.dtype))
        is_short = builder.icmp_unsigned("<", builder.sub(shape[0], WORD(1)), WORD(MOST_ARMS))
        with builder.if_else(is_short) as (if_short, if_long):
            with if_short:
                if self.is_guarded:
                    doubt_if(builder, outside[0])
                builder.store(visit(WORD(0), builder.icmp_signed("==", indices[0], WORD(0))), found)
                with cgutils.for_range(builder, shape[0], start=WORD(1)) as scan:
                    is_wanted = builder.icmp_signed("==", indices[0], scan.index)
                    builder.store(builder.select(is_wanted, visit(scan.index, is_wanted), builder.load(found)), found)
            with if_long:
                if self.is_guarded:
                    give_up_if(builder, outside[0])
                builder.store(visit(indices[0]), found)
        return builder.load(found)


class GuardedLowering(Lowering):
    """For a rule's functions."""

    is_guarded = True

    def init(self) -> None:
        super().init()
        headers = [self.blocks[label] for label in analysis.compute_cfg_from_blocks(self.blocks).loops()]
        self.while_loops = [block for block in headers if not any(block.find_exprs("iternext"))]

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if any(block is each for each in self.while_loops):  # after a doubt, it might never end
            give_up_if(self.builder, self.builder.load(flag_in(self.builder)))

    def reaches(self, number: Any, limit: float) -> Any:
        """Emit whether a number's size is at least `limit`. That of NaN is."""
        builder = self.builder
        if number.type == WORD:
            return builder.icmp_unsigned(">=", builder.add(number, WORD(limit - 1)), WORD(2 * limit - 1))
        size = builder.call(builder.module.declare_intrinsic("llvm.fabs", [REAL]), [number])
        return builder.fcmp_unordered(">=", size, REAL(limit))

    def lower_inst(self, statement: Any) -> None:
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            self.guard_mask(statement.target, statement)
            self.guard_fraction(self.typeof(statement.target.name).dtype, statement.value)
        elif isinstance(statement, ir.SetAttr) and is_array(self.typeof(statement.value.name)):
            return self.replace_array(statement.target, statement.attr, statement.value)
        elif isinstance(statement, ir.SetAttr):
            self.guard_fraction(self.fndesc.calltypes[statement].args[1], statement.value)
        super().lower_inst(statement)

    def replace_array(self, state: ir.Var, name: str, value: ir.Var) -> None:
        if not self.flow.is_variable(value, name):
            view, take = self.typeof(state.name), second if self.flow.is_new(value) else copy_of_second
            array = get_attribute(self.context, self.builder, view, self.loadvar(state.name), name)
            self.update_array(array, view.type_of(view.slots[name]), value, take)

    def guard_fraction(self, item: Any, variable: ir.Var) -> None:
        if item in (types.int64, types.boolean) and is_number(self.flow.type(variable)) and self.flow.is_real(variable):
            builder, value = self.builder, self._cast_var(variable, types.float64)
            give_up_if(builder, self.reaches(value, LARGE))
            give_up_if(builder, builder.fcmp_unordered("!=", builder.sitofp(builder.fptosi(value, WORD), REAL), value))

    def guard_mask(self, array: ir.Var, access: Any) -> None:
        index = self.flow.index_of(access)
        if index and is_array(self.typeof(index.name)):
            helpers = [(self.typeof(each.name), self.loadvar(each.name)) for each in (array, index)]
            sizes = [self.context.make_helper(self.builder, *each).nitems for each in helpers]
            give_up_if(self.builder, self.builder.icmp_signed("!=", *sizes))

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if is_array(result) and expression.op in ("binop", "inplace_binop", "call"):
            self.guard_root(expression)
        if expression.op == "getitem":
            self.guard_mask(expression.value, expression)
        elif expression.op == "unary" and expression.fn is operator.neg and result == types.int64:
            doubt_if(self.builder, self.reaches(self._cast_var(expression.value, result), LARGE))
        elif expression.op == "inplace_binop" and is_array(self.typeof(expression.rhs.name)):
            array = self._cast_var(expression.lhs, result)
            self.update_array(array, result, expression.rhs, expression.immutable_fn)
            self.incref(result, array)
            return array
        value = super().lower_expr(result, expression)
        is_arithmetic = expression.op in ("unary", "binop", "inplace_binop") and result == types.float64
        if is_arithmetic and self.flow.may_all_be_whole(self.flow.operands(expression)):  # a whole 0 has no sign
            doubt_if(self.builder, self.builder.icmp_signed("==", self.builder.bitcast(value, WORD), MINUS_ZERO))
        return value

    def update_array(self, array: Any, kind: Any, other: ir.Var, combine: Any) -> None:
        """Emit `array[:] = combine(array, other)`. Like NumPy, this works out the whole right side before it writes."""

        def update(array: np.ndarray, other: np.ndarray) -> None:
            values = combine(array, other)
            if values.shape != array.shape:
                raise ValueError
            for at in np.ndindex(array.shape):  # Numba takes a second to compile an assignment to a slice
                array[at] = values[at]

        signature = types.none(kind, self.typeof(other.name))
        self.context.compile_internal(self.builder, update, signature, [array, self.loadvar(other.name)])

    def lower_binop(self, result: Any, expression: Any, function: Any) -> Any:
        builder, signature = self.builder, self.fndesc.calltypes[expression]
        if signature.return_type not in (types.int64, types.float64):
            return super().lower_binop(result, expression, function)
        sides = self.flow.operands(expression)
        left, right = (self._cast_var(each, signature.return_type) for each in sides)
        if signature.return_type == types.int64:
            if function in (operator.floordiv, operator.mod):
                quotient, remainder = self.divide(left, right)
                value = remainder if function is operator.mod else quotient
                return self.context.cast(builder, value, types.int64, result)
            is_unsure = self.may_overflow(function, left, right)
            doubt_if(builder, is_unsure)
            value = super().lower_binop(result, expression, function)
            return builder.select(is_unsure, value.type(0), value) if function in SHIFTS else value
        value = super().lower_binop(result, expression, function)
        if function in (operator.truediv, operator.floordiv, operator.mod) and not any(map(self.flow.is_numpys, sides)):
            doubt_if(builder, builder.fcmp_ordered("==", right, REAL(0)))
        if function in (operator.floordiv, operator.mod):  # Python may have a whole number, which is exact
            doubt_if(builder, builder.or_(self.reaches(left, EXACT), builder.fcmp_ordered("==", right, REAL(0))))
        if function is operator.pow:
            doubt_if(builder, self.reaches(value, math.inf))
            if self.may_be_numpys_power(expression):  # which wraps round, and refuses a negative exponent
                doubt_if(builder, builder.or_(self.reaches(value, LARGE), builder.fcmp_ordered("<", right, REAL(0))))
        return value

    def may_be_numpys_power(self, power: Any) -> bool:
        flow, sides = self.flow, self.flow.operands(power)
        return NUMPY in flow.facts(*sides) and flow.may_all_be_whole(sides)

    def may_overflow(self, function: Any, left: Any, right: Any) -> Any:
        builder = self.builder
        if function in (operator.add, operator.sub):
            return builder.or_(self.reaches(left, LARGE), self.reaches(right, LARGE))
        if function is operator.mul:
            product = builder.fmul(builder.sitofp(left, REAL), builder.sitofp(right, REAL))
            has_large_factor = builder.or_(self.reaches(left, 2**31), self.reaches(right, 2**31))  # LLVM can often tell
            return builder.and_(has_large_factor, self.reaches(product, LARGE))
        if function in SHIFTS:
            count = builder.and_(right, WORD(63))
            loses_bits = builder.icmp_signed("!=", builder.ashr(builder.shl(left, count), count), left)
            is_odd_count = builder.icmp_signed("!=", count, right)
            return builder.or_(is_odd_count, loses_bits) if function is operator.lshift else is_odd_count
        return cgutils.false_bit

    def divide(self, left: Any, right: Any) -> tuple[Any, Any]:
        """Emit Python's divmod with no branch, so that a division of the trial's number is done once for all agents."""
        builder = self.builder
        is_zero, is_negative = (builder.icmp_signed(test, right, WORD(0)) for test in ("==", "<"))
        doubt_if(builder, builder.or_(is_zero, builder.and_(is_negative, self.reaches(left, LARGE))))
        top, bottom = (builder.select(is_negative, builder.neg(each), each) for each in (left, right))
        sign = builder.ashr(top, WORD(63))  # flipping every bit, before and after, makes the quotient round down
        quotient = builder.xor(builder.udiv(builder.xor(top, sign), builder.select(is_zero, WORD(1), bottom)), sign)
        return quotient, builder.sub(left, builder.mul(quotient, right))

    def _lower_call_normal(self, kind: Any, expression: Any, signature: Any) -> Any:
        builder, function = self.builder, self.flow.function(expression)
        value = super()._lower_call_normal(kind, expression, signature)
        if isinstance(kind, types.Dispatcher) and kind.dispatcher.py_func.__code__ is numerics.exp.__code__:
            exponent = self._cast_var(expression.args[0], types.float64)
            doubt_if(builder, builder.fcmp_ordered(">", exponent, REAL(numerics.LARGEST_EXPONENT)))
        elif function in TO_WHOLE and signature.return_type == types.int64 and expression.args:
            is_unsure = self.reaches(self._cast_var(expression.args[0], types.float64), LARGE)
            doubt_if(builder, is_unsure)
            return builder.select(is_unsure, WORD(0), value)
        elif function is np.clip or function == "clip":  # NumPy would give NaN for such a limit, and Numba ignores it
            for limit in filter(self.flow.is_real, self.flow.operands(expression)[1:]):
                doubt_if(builder, builder.fcmp_unordered("uno", *[self._cast_var(limit, types.float64)] * 2))
        elif function is np.sign and signature.return_type == types.float64:  # NumPy's is never −0, and Numba's can be
            return builder.fadd(value, REAL(0))
        elif function is np.sign and getattr(signature.return_type, "dtype", None) == types.float64:
            self.context.compile_internal(builder, make_zeros_positive, types.none(signature.return_type), [value])
        elif (function is np.cumsum or function == "cumsum") and signature.return_type.dtype == types.float64:
            terms = expression.func if function == "cumsum" else expression.args[0]
            self.doubt_by(starts_with_minus_zero, terms)
        elif getattr(function, "__module__", None) == "math" and signature.return_type == types.float64:
            doubt_if(builder, self.reaches(value, math.inf))  # Python raises an error, where C gives NaN or infinity
        return value

    def doubt_by(self, test: Any, *variables: ir.Var) -> None:
        """Emit a doubt if a plain function finds something in these variables. A method stands for its array."""
        kinds, values = [self.typeof(each.name) for each in variables], [self.loadvar(each.name) for each in variables]
        signature = types.boolean(*(getattr(kind, "this", kind) for kind in kinds))
        doubt_if(self.builder, self.context.compile_internal(self.builder, test, signature, values))

    def guard_root(self, expression: Any) -> None:
        function = self.flow.function(expression) if expression.op == "call" else expression.fn
        if function not in (operator.pow, operator.ipow, np.power):
            return
        base, exponent = self.flow.operands(expression)[:2]
        if is_array(self.typeof(base.name)) and self.typeof(exponent.name) == types.float64:
            self.doubt_by(has_odd_root, base, exponent)
