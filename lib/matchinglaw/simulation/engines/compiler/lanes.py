"""The Numba extension that lets a rule written for one agent run on many at once.

A *block* is an array of shape (slots, LANES): each column, or lane, holds one agent's variables. A `View` points at
one lane and shows its slots as attributes. Array shapes are part of its type, so the compiler unrolls the loops over
arms, and then turns the loop over lanes into vector instructions.
"""

import math
import operator
from typing import Any, NamedTuple

from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.core.typing.templates import signature as signature_of
from numba.extending import intrinsic, models, register_model
from numba.np.arrayobj import populate_array
from numpy import dtype

from matchinglaw.simulation.engines.compiler.doubts import Doubt, attempt, call, doubt_if, flag_in, new_note
from matchinglaw.simulation.engines.compiler.reports import refusal
from matchinglaw.simulation.engines.layout import Slot
from matchinglaw.simulation.errors import RuleError, no_such_draw, no_such_name

LANES = 72  # nine vectors of eight; with a power of two, the rows of a block would collide in the cache
WORD = ir.IntType(64)


class Part(NamedTuple):
    """Rules within a rule. At `offset` stand three words: where their table starts, its rows and its width."""

    offset: int
    kinds: tuple[View, ...]
    several: bool

    @property
    def type(self) -> Any:
        return Table(self.kinds) if self.several else self.kinds[0]


class View(types.Type):
    """The type of `self`, `state` or `rng` in a compiled rule. Slots lie `stride` words apart. At 1, all share."""

    def __init__(self, name: str, slots: dict, methods: dict, parts: dict, stride: int, is_state: bool) -> None:
        super().__init__(name)
        self.slots, self.methods, self.parts, self.stride, self.is_state = slots, methods, parts, stride, is_state

    def type_of(self, slot: Slot) -> Any:
        item = from_dtype(dtype(slot.dtype))
        return types.Array(item, len(slot.shape), "A", readonly=not self.is_state) if slot.shape else item


class OneOf(types.Type):
    """A rule from a table. If it may be of several `kinds`, the word before its own says which."""

    def __init__(self, kinds: tuple[View, ...]) -> None:
        super().__init__(f"one of {kinds}")
        self.kinds = kinds


class Table(types.Type):
    """A tuple of rules. It points at the first, and `row` and `width` hold their number and the words between them."""

    def __init__(self, kinds: tuple[View, ...]) -> None:
        super().__init__(f"table of {kinds}")
        self.kinds = kinds


@register_model(View)
@register_model(OneOf)
@register_model(Table)
class PointerModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        numbers = [(name, types.int64) for name in ("lane", "trial", "row", "width")]
        numbers += [(f"held {name}", kind.type_of(kind.slots[name])) for name in held_by(kind)]
        super().__init__(manager, kind, [("block", types.CPointer(types.int64)), *numbers])


def held_by(kind: Any) -> list[str]:
    """Return the numbers that a view carries with it. Read from memory inside an `if`, each would be gathered."""
    return [name for name, slot in kind.slots.items() if not slot.shape] if getattr(kind, "stride", 0) == 1 else []


def point(context: Any, builder: Any, kind: Any, block: Any, lane: Any, **numbers: Any) -> Any:
    """Emit a new view, table or member of a table."""
    view = context.make_helper(builder, kind)
    for name, value in {"block": block, "lane": lane, **numbers}.items():
        setattr(view, name, value)
    for name in held_by(kind):
        setattr(view, f"held {name}", builder.load(address(context, builder, kind, view, kind.slots[name])))
    return view._getvalue()


def member_of(kinds: tuple[View, ...]) -> Any:
    return kinds[0] if len(kinds) == 1 else OneOf(kinds)


def callees(function: Any, signature: Any) -> list[Any]:
    """Return the compiled functions or methods that a call may reach, or none if it is Numba's own."""
    if isinstance(function, types.Dispatcher):
        return [function.dispatcher.get_compile_result(signature)]
    if not isinstance(function, types.BoundFunction) or not isinstance(function.this, View | OneOf):
        return []
    kinds = getattr(function.this, "kinds", [function.this])
    return [compiled_method(kind, function.template.method_name, signature.args) for kind in kinds]


def compiled_method(view: View, name: str, arguments: Any) -> Any:
    return view.methods[name].overloads[view, *arguments]


def from_the_start(builder: Any, index: Any, length: Any) -> Any:
    """Emit an index that counts from the start, in place of one that may count back from the end."""
    return builder.select(cgutils.is_neg_int(builder, index), builder.add(index, length), index)


def method_signature(typing: Any, view: View, name: str, arguments: Any, keywords: Any) -> Any:
    try:
        given = (view, *map(types.unliteral, arguments))
        return types.Dispatcher(view.methods[name]).get_call_type(typing, given, keywords)
    except RuleError:
        raise
    except Exception as error:  # Numba does not always raise its own kinds of error
        raise refusal(f"{view.name.rpartition('_')[0]}.{name}", error) from None


@infer_getattr
class ViewAttributes(AttributeTemplate):
    key = View

    def generic_resolve(self, view: View, name: str) -> Any:
        if name == "trial" and view.is_state:
            return types.int64
        if name in view.slots:
            return view.type_of(view.slots[name])
        if name in view.parts:
            return view.parts[name].type
        if name not in view.methods:
            if view.methods and view.is_state:
                raise TypingError(no_such_draw(name))
            if view.is_state:
                raise TypingError(no_such_name(name, view.slots, []))
            raise TypingError(f"self.{name} is not a number, an array or a plain method of the rule.")
        method = view.methods[name]

        class Method(AbstractTemplate):
            key, method_name = method.py_func, name

            def generic(self, arguments: Any, keywords: Any) -> Any:
                return method_signature(self.context, view, name, arguments, keywords).as_method()

        @lower_builtin(Method.key, view, types.VarArg(types.Any))
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return call(context, builder, method.get_compile_result(signature), arguments)

        return types.BoundFunction(Method, view)


@infer_getattr
class OneOfMethods(AttributeTemplate):
    key = OneOf

    def generic_resolve(self, one: OneOf, name: str) -> Any:
        if not all(name in kind.methods for kind in one.kinds):
            raise TypingError(f"Rules of different kinds can share only methods, and {name!r} is not one.")

        class Method(AbstractTemplate):
            key, method_name = (one, name), name

            def generic(self, arguments: Any, keywords: Any) -> Any:
                each = [method_signature(self.context, kind, name, arguments, {}) for kind in one.kinds]
                result = self.context.unify_types(*(types.unliteral(signature.return_type) for signature in each))
                return each[0].replace(return_type=result, args=each[0].args[1:], recvr=one, pysig=None)

        @lower_builtin(Method.key, one, types.VarArg(types.Any))
        def dispatch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            member = context.make_helper(builder, one, arguments[0])
            number = builder.load(builder.gep(member.block, [WORD(-one.kinds[0].stride)]))
            result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type), zfill=True)
            for at, kind in enumerate(one.kinds):
                own = compiled_method(kind, name, signature.args[1:])
                with builder.if_then(builder.icmp_signed("==", number, WORD(at))):
                    rule = point(context, builder, kind, member.block, member.lane)
                    value = call(context, builder, own, [rule, *arguments[1:]])
                    builder.store(
                        context.cast(builder, value, own.signature.return_type, signature.return_type), result
                    )
            return builder.load(result)

        return types.BoundFunction(Method, one)


def address(context: Any, builder: Any, kind: View, view: Any, slot: Slot) -> Any:
    """Emit the address of a slot in this lane."""
    item = context.get_data_type(from_dtype(dtype(slot.dtype)))
    if slot.setting is not None:
        row = ir.Constant.literal_array([WORD(int(slot.setting))] * math.prod(slot.shape))
        return builder.bitcast(cgutils.global_constant(builder, "switches", row), item.as_pointer())
    index = builder.add(WORD(slot.offset * kind.stride), view.lane if kind.stride > 1 else WORD(0))
    index = builder.add(index, view.row) if slot.cycles else index
    return builder.bitcast(builder.gep(view.block, [index], inbounds=True), item.as_pointer())


def first_lane(builder: Any, kind: View, view: Any, offset: int) -> Any:
    """Emit the load of a word that is the same in every lane."""
    return builder.load(builder.gep(view.block, [WORD(offset * kind.stride)], inbounds=True))


@lower_getattr_generic(View)
def get_attribute(context: Any, builder: Any, kind: View, value: Any, name: str) -> Any:
    view = context.make_helper(builder, kind, value)
    if name == "trial" and kind.is_state:
        return view.trial
    if name in kind.parts:
        start, rows, width = (first_lane(builder, kind, view, kind.parts[name].offset + at) for at in range(3))
        first = builder.gep(view.block, [builder.mul(builder.add(start, WORD(1)), WORD(kind.stride))])
        apart = builder.mul(width, WORD(kind.stride))
        return point(context, builder, kind.parts[name].type, first, view.lane, row=rows, width=apart)
    if name in held_by(kind):
        return getattr(view, f"held {name}")
    slot = kind.slots[name]
    if not slot.shape:
        return builder.load(address(context, builder, kind, view, slot))
    shape = [WORD(size) for size in slot.shape]
    strides = [WORD(8 * kind.stride * math.prod(slot.shape[axis + 1 :])) for axis in range(len(shape))]
    array, itemsize = context.make_array(kind.type_of(slot))(context, builder), WORD(dtype(slot.dtype).itemsize)
    populate_array(array, address(context, builder, kind, view, slot), shape, strides, itemsize, meminfo=None)
    return array._getvalue()


@lower_setattr_generic(View)
def set_attribute(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    """Emit the store of a single number. `guards` sees to arrays."""
    kind = signature.args[0]
    view = context.make_helper(builder, kind, arguments[0])
    builder.store(arguments[1], address(context, builder, kind, view, kind.slots[name]))


@lower_builtin(len, Table)
def table_length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.make_helper(builder, signature.args[0], arguments[0]).row


@lower_builtin(operator.getitem, Table, types.Integer)
def table_row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_helper(builder, signature.args[0], arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    index = from_the_start(builder, index, table.row)
    is_outside = builder.icmp_unsigned(">=", index, table.row)
    doubt_if(builder, is_outside)
    index = builder.select(is_outside, WORD(0), index)
    row = builder.gep(table.block, [builder.mul(index, table.width)], inbounds=True)
    return point(context, builder, signature.return_type, row, table.lane)


@infer_global(len)
class TableLength(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return types.int64(*arguments) if isinstance(arguments[0], Table) else None


@infer_global(operator.getitem)
class TableRow(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        if isinstance(arguments[0], Table) and isinstance(arguments[1], types.Integer):
            return signature_of(member_of(arguments[0].kinds), *arguments)


@intrinsic
def view_of(_: Any, kind: Any, block: Any, width: Any) -> Any:
    """Return a view of a block's first lane, of `width` that are in use."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # A vector that is set aside on the stack must not straddle two cache lines.
        builder.function.attributes.add("nounwind")  # llvmlite writes no alignment without some other attribute
        builder.function.attributes.alignstack = 64
        data = context.make_array(block)(context, builder, arguments[1]).data
        return point(context, builder, signature.return_type, data, WORD(0), width=arguments[2])

    return signature_of(kind.instance_type, kind, block, types.int64), emit


@intrinsic
def block_in(_: Any, kind: Any) -> Any:
    """Return the block that a view points into, as an array whose number of slots is not known."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.return_type)(context, builder)
        data = context.make_helper(builder, kind, arguments[0]).block
        populate_array(array, data, [WORD(0), WORD(LANES)], [WORD(8 * LANES), WORD(8)], WORD(8), meminfo=None)
        return array._getvalue()

    return types.int64[:, ::1](kind), emit


def at_trial(context: Any, builder: Any, kind: View, value: Any, trial: Any) -> Any:
    """Emit a view's move to a trial. Dividing here, once for all lanes, keeps the loop over them simple."""
    view = context.make_helper(builder, kind, value)
    view.trial = trial
    for slot in kind.slots.values():
        if slot.cycles:
            rows, every = (first_lane(builder, kind, view, slot.offset - back) for back in (2, 1))
            row = builder.urem(builder.udiv(trial, every), rows)
            view.row = builder.mul(row, WORD(LANES * math.prod(slot.shape)))
    return view


@intrinsic
def each_lane(typing: Any, step: Any, trial: Any, arguments: Any) -> Any:
    """Call `step(*arguments)` for each lane in use, moving every view among the arguments to that lane."""
    step_signature = step.get_call_type(typing, tuple(arguments), {})

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        module = builder.module
        given = cgutils.unpack_tuple(builder, values[2])
        views = {
            at: at_trial(context, builder, kind, given[at], values[1])
            for at, kind in enumerate(arguments)
            if isinstance(kind, View)
        }
        compiled = step.dispatcher.get_compile_result(step_signature)
        doubts = cgutils.alloca_once_value(builder, WORD(0))  # a count is as wide as the numbers, so needs no packing
        with cgutils.for_range(builder, views[0].width) as loop:
            for at, view in views.items():
                view.lane = loop.index
                given[at] = view._getvalue()
            note, body = new_note(builder), builder.block
            status, _ = attempt(context, builder, compiled, given, note)
            doubt = builder.or_(status.is_error, builder.load(flag_in(builder, note)))
            builder.store(builder.add(builder.load(doubts), builder.zext(doubt, WORD)), doubts)
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">", builder.load(doubts), WORD(0))):
            context.call_conv.return_user_exc(builder, Doubt)
        # Lanes share no variable. The compiler cannot prove that where an index is computed, so tell it.
        group = Distinct(module, [], name=str(len(module.metadata)))
        for instruction in body.instructions:
            if isinstance(instruction, ir.CallInstr):
                instruction.set_metadata("llvm.access.group", group)
        parallel = module.add_metadata(["llvm.loop.parallel_accesses", group])
        hints = Distinct(module, [], name=str(len(module.metadata)))
        one_vector = module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(1)])  # 8 lanes fill a step
        hints.operands = (hints, parallel, one_vector)
        body.terminator.set_metadata("llvm.loop", hints)
        return context.get_dummy_value()

    return types.none(step, types.int64, arguments), emit


class Distinct(ir.MDValue):
    """An LLVM metadata node with an identity of its own, which llvmlite has no word for."""

    def descr(self, text: list[str]) -> None:
        text.append("distinct ")
        super().descr(text)
