"""A random generator and a few functions made of plain arithmetic, which the compiler can run on many lanes at once."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import float64
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from matchinglaw.rules import Rng, State

LN2_HIGH = round(math.log(2) * 2**32) / 2**32  # so that multiples of it are exact
LN2_LOW = -4.2009150726810846e-11  # ln 2 − LN2_HIGH
ROUNDER = 1.5 * 2**52 + 1023  # adding this leaves the nearest integer in the low bits, biased as an exponent is
ROUNDER_BITS = np.float64(ROUNDER).view(np.int64)
LARGEST_EXPONENT = 709.4
ROOT_HALF = np.float64(math.sqrt(0.5)).view(np.int64)
ONE = np.float64(1).view(np.uint64)

# Before AVX-512, x86 had no instruction that turns a vector of whole numbers into floats.
TRIPLE, _, FEATURES = cpu_target.target_context.codegen().magic_tuple()
CONVERTS_ONE_BY_ONE = TRIPLE.startswith("x86") and "+avx512dq" not in FEATURES


def series_coefficients() -> tuple[float, ...]:
    """Return a polynomial for (eʳ − 1 − r) / r² within ±½ ln 2: Taylor's, less its last terms in Chebyshev form."""
    taylor = np.polynomial.Polynomial([1 / math.factorial(n + 2) for n in range(14)])
    terms = taylor.convert(domain=[-0.35, 0.35], kind=np.polynomial.Chebyshev)
    dropped = np.polynomial.Chebyshev(terms.coef * (np.arange(14) >= 10), terms.domain)
    return tuple((taylor - dropped.convert(kind=np.polynomial.Polynomial)).coef[:10].tolist())


SERIES = series_coefficients()
ARTANH = tuple(2 / (2 * n + 3) for n in range(10))  # (2 artanh s − 2s) / s³, in powers of s²
SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(11))  # (sin x) / x, in powers of x²


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a × b + c, in one instruction on a processor that has it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = arguments[0].type
        function = builder.module.declare_intrinsic("llvm.fmuladd", [double], ir.FunctionType(double, [double] * 3))
        return builder.call(function, arguments)

    return float64(float64, float64, float64), emit


@intrinsic
def kept_at_hand(_: Any, constants: Any) -> Any:
    """Return constants that LLVM cannot see into. It then sets them up once, and not for every vector of lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fence = builder.module.declare_intrinsic("llvm.arithmetic.fence", [ir.DoubleType()])
        hidden = [builder.call(fence, [each]) for each in cgutils.unpack_tuple(builder, arguments[0])]
        return context.make_tuple(builder, constants, hidden)

    return constants(constants), emit


def exp(x: float) -> float:
    """Return eˣ to within two units in the last place. It is 0 below −708. Above 709.4, `guards` doubts it."""
    shifted = fused(x, 1 / LN2_HIGH, ROUNDER)
    k = shifted - ROUNDER
    r = fused(k, -LN2_LOW, fused(k, -LN2_HIGH, x))
    c, r2 = kept_at_hand(SERIES), r * r
    r4 = r2 * r2
    # Pairing the terms shortens the chain of operations that wait for one another.
    low = fused(fused(c[3], r, c[2]), r2, fused(c[1], r, c[0]))
    middle = fused(fused(c[7], r, c[6]), r2, fused(c[5], r, c[4]))
    excess = fused(fused(fused(fused(c[9], r, c[8]), r4, middle), r4, low), r2, r)  # eʳ − 1
    power = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)  # 2ᵏ
    return 0.0 if x < -708 else fused(excess, power, power)


def split_power(positive: float) -> tuple[float, int]:
    bits = np.float64(positive).view(np.uint64)
    power = np.int64(bits >> np.uint64(52)) - 1022
    return np.int64(np.int64(bits) - (power << 52)).view(np.float64), power  # type: ignore


def polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[-1]
    for power in range(len(coefficients) - 2, -1, -1):
        total = fused(total, x, coefficients[power])
    return total


def log_of_fraction(x: float) -> float:
    """Return ln x to within two units in the last place, for x from 2⁻⁵³ to 1."""
    # Write x as 2ᵏ m, with m between √½ and √2. Then ln m = 2 artanh s, and s is small.
    bits = np.float64(x).view(np.int64)
    k = (bits - ROOT_HALF) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    log_m = fused(s * s * s, polynomial(ARTANH, s * s), 2 * s)
    exponent = np.int64(k + ROUNDER_BITS).view(np.float64) - ROUNDER
    return fused(exponent, LN2_HIGH, fused(exponent, LN2_LOW, log_m))


def cosine_of_turn(share: float) -> float:
    """Return cos(2π × share) to within 10⁻¹⁵, for a share from 0 to 1."""
    angle = math.tau * (abs(share - 0.5) - 0.25)  # the one within ±π/2 whose sine is the same
    return angle * polynomial(SINE, angle * angle)


class Stream(Rng):
    """NumPy's SFC64 generator, with one state in each lane."""

    def _next_word(self: State) -> Any:
        word = self._a + self._b + self._counter
        self._counter += np.uint64(1)
        self._a = self._b ^ (self._b >> np.uint64(11))
        self._b = self._c + (self._c << np.uint64(3))
        self._c = (self._c << np.uint64(24) | self._c >> np.uint64(40)) + word
        return word

    def random(self: State) -> float:
        word = self._next_word()
        if CONVERTS_ONE_BY_ONE:  # the same number, made from its bits
            upper = np.uint64(word >> np.uint64(12) | ONE).view(np.float64) - 1
            return upper + (2.0**-53 if word & np.uint64(2048) else 0.0)  # type: ignore
        return np.int64(word >> np.uint64(11)) * 2.0**-53  # type: ignore

    def flip(self: State, chance: float) -> bool:
        """Compare whole numbers, so that a chance which all lanes share is converted once, and the draws never."""
        possible = min(chance, 1.0) if chance > 0 else 0.0
        limit = np.int64(np.ceil(possible * 2.0**53))
        return np.int64(self._next_word() >> np.uint64(11)) < limit  # type: ignore
