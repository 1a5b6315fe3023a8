"""exp and log to double precision, as polynomials: loops over them vectorise, and loops over libm's do not."""

import math

import numpy as np

from coexpo.numerics.jit import inlined

_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the low bits
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_EXP = tuple(1 / math.factorial(power) for power in range(13))
_ATANH = tuple(2 / (2 * power + 1) for power in range(10))


@inlined
def exp(x: float) -> float:
    """e^x = 2^n e^r with |r| <= ln(2)/2. It saturates near 1e-307 and 1e307, and so is never zero or infinite."""
    x = -707.0 if x < -707.0 else x
    x = 707.0 if x > 707.0 else x
    rounded = x * (1 / math.log(2)) + _ROUNDER
    n = rounded - _ROUNDER
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    c, r2 = _EXP, r * r
    even = c[2] + r2 * (c[4] + r2 * (c[6] + r2 * (c[8] + r2 * (c[10] + r2 * c[12]))))
    odd = c[3] + r2 * (c[5] + r2 * (c[7] + r2 * (c[9] + r2 * c[11])))
    power = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    return (1.0 + (r + r2 * (even + r * odd))) * power


@inlined
def log(x: float) -> float:
    """For a positive normal x = 2^n m with m near 1: n ln 2 + 2 atanh((m - 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    n = (bits - _SQRT_HALF_BITS) >> 52
    m = np.int64(bits - (n << 52)).view(np.float64)
    s = (m - 1.0) / (m + 1.0)
    c, s2 = _ATANH, s * s
    s4 = s2 * s2
    even = c[0] + s4 * (c[2] + s4 * (c[4] + s4 * (c[6] + s4 * c[8])))
    odd = c[1] + s4 * (c[3] + s4 * (c[5] + s4 * (c[7] + s4 * c[9])))
    return np.int32(n) * math.log(2) + s * (even + s2 * odd)


@inlined
def softplus(x: float) -> float:
    """log(1 + e^x)."""
    return (x if x > 0.0 else 0.0) + log(1.0 + exp(-abs(x)))


@inlined
def expit(x: float) -> float:
    return 1.0 / (1.0 + exp(-x))
