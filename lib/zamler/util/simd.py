"""Explicit float32 SIMD vectors for numba kernels.

LLVM vectorises a simple loop well, but does not keep a block of accumulators in registers across its iterations.
These operations let a kernel do so explicitly. LLVM lowers them for the host CPU.
Short names such as `load`, `store` and `splat` are the conventional names of the instructions.
"""

import operator
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, config
from numba.extending import lower_cast, models, overload, register_model

from zamler.util.jit import inline

_CPU_OVERRIDE = getattr(config, "CPU_FEATURES", None)
_CPU_FEATURES = llvmlite.binding.get_host_cpu_features().flatten() if _CPU_OVERRIDE is None else _CPU_OVERRIDE
# Eight accumulators of this width and their operands fit in the vector registers.
LANES = 32 if "+avx512f" in _CPU_FEATURES else 8
MAX_LANES = 32  # a multiple of `LANES` on every CPU

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)

intrinsic: Callable[..., Any] = extending.intrinsic  # callers omit the first parameter, the typing context


class Vector(types.Type):
    """The numba type of a vector of `LANES` float32 values."""

    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: Vector) -> None:
        super().__init__(manager, vector_type, _FLOATS)


_vector = Vector()


def allocate_aligned(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """Return a zeroed array of `shape` that starts on a 64-byte cache line, so that no vector load spans two."""
    size = int(np.prod(shape))
    buffer: np.ndarray = np.zeros(size + 64, dtype)
    start = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def pad_width(width: int) -> int:
    """Round `width` up to a multiple of `MAX_LANES`."""
    return -(-width // MAX_LANES) * MAX_LANES


@lower_cast(types.Number, Vector)
def _broadcast(context: Any, builder: Any, number_type: Any, _: Vector, number: Any) -> Any:
    """Emit the implicit cast of a scalar `number` to a vector with that value in every lane."""
    scalar = context.cast(builder, number, number_type, types.float32)
    first_lane = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first_lane, first_lane, _INTEGERS(None))


def _make_operation(build: Callable[..., Any], result_type: types.Type = _vector) -> Any:
    """Make a unary or binary intrinsic from `build(builder, *operands)`, which emits its IR.

    A scalar operand is broadcast to every lane.
    """

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        arguments = zip(operands, signature.args, strict=True)
        return build(builder, *(context.cast(builder, value, value_type, _vector) for value, value_type in arguments))

    if build.__code__.co_argcount == 2:
        return intrinsic(lambda _, a: (result_type(a), generate))
    return intrinsic(lambda _, a, b: (result_type(a, b), generate))


def _call_llvm(builder: Any, name: str, result_type: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result_type, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, operands, fastmath=("reassoc", "nnan") if "reduce" in name else ())


def _build_power_of_two(builder: Any, exponent: Any) -> Any:
    """Emit 2 ** `exponent` for integer-valued lanes, by writing the exponent bits of a float32."""
    biased = builder.add(builder.fptosi(exponent, _INTEGERS), _INTEGERS([127] * LANES))
    return builder.bitcast(builder.shl(biased, _INTEGERS([23] * LANES)), _FLOATS)


def _build_inverse_sqrt_estimate(builder: Any, number: Any) -> Any:
    """Emit the bit-level initial estimate of 1 / sqrt(`number`), which halves and negates its exponent."""
    halved = builder.lshr(builder.bitcast(number, _INTEGERS), _INTEGERS([1] * LANES))
    return builder.bitcast(builder.sub(_INTEGERS([0x5F375A86] * LANES), halved), _FLOATS)


_SUFFIX = f"v{LANES}f32"
splat = _make_operation(lambda _, a: a)
maximum = _make_operation(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _make_operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_estimate_inverse_sqrt = _make_operation(_build_inverse_sqrt_estimate)
_round = _make_operation(lambda builder, a: _call_llvm(builder, f"rint.{_SUFFIX}", _FLOATS, a))
_exp2_integer = _make_operation(_build_power_of_two)
reduce_sum = _make_operation(
    lambda builder, a: _call_llvm(builder, f"vector.reduce.fadd.{_SUFFIX}", ir.FloatType(), ir.FloatType()(0), a),
    types.float32,
)
reduce_max = _make_operation(
    lambda builder, a: _call_llvm(builder, f"vector.reduce.fmax.{_SUFFIX}", ir.FloatType(), a), types.float32
)


def _overload_operators(instruction: str, *operators: Callable[..., Any]) -> None:
    """Implement the Python `operators` on vectors with the LLVM `instruction`."""
    operation = _make_operation(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))

    def select_implementation(a: Any, b: Any) -> Any:
        return (lambda a, b: operation(a, b)) if _vector in (a, b) else None

    for python_operator in operators:
        overload(python_operator, strict=False)(select_implementation)


_overload_operators("fadd", operator.add, operator.iadd)
_overload_operators("fsub", operator.sub)
_overload_operators("fmul", operator.mul)
_overload_operators("fdiv", operator.truediv)


def _build_int16_pair_products(builder: Any, a: Any, b: Any) -> Any:
    """Multiply the int16 elements of `a` and `b`, and add each adjacent pair of products into an int32 lane.

    LLVM recognises this exact pattern and emits the CPU's multiply-add instruction.
    """
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(operand, narrow), wide) for operand in (a, b)))
    masks = (_INTEGERS(list(range(parity, 2 * LANES, 2))) for parity in (0, 1))
    halves = (builder.shuffle_vector(products, products, mask) for mask in masks)
    return builder.add(*halves)


@intrinsic
def add_product(_: Any, matrix: Any, accumulator: Any, a: Any, b: Any) -> Any:
    """Return `accumulator + a * b`, in the arithmetic that the dtype of `matrix` selects.

    For an int32 `matrix`, each lane of `a` and `b` holds two int16 values, and each lane of `accumulator` an int32.
    """

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        _, accumulator, a, b = operands
        if matrix.dtype == types.float32:
            return builder.fadd(accumulator, builder.fmul(a, b, flags=("contract",)), flags=("contract",))
        products = _build_int16_pair_products(builder, a, b)
        return builder.bitcast(builder.add(builder.bitcast(accumulator, _INTEGERS), products), _FLOATS)

    return _vector(matrix, _vector, _vector, _vector), generate


@intrinsic
def accumulator_to_float(_: Any, matrix: Any, accumulator: Any) -> Any:
    """Convert an `accumulator` from `add_product` with the same `matrix` to float32 lanes."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        is_float = matrix.dtype == types.float32
        return operands[1] if is_float else builder.sitofp(builder.bitcast(operands[1], _INTEGERS), _FLOATS)

    return _vector(matrix, _vector), generate


def _build_pointer(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    """Emit a pointer to `matrix[row, column]`, where these are the first three `operands`."""
    matrix_type = signature.args[0]
    matrix = context.make_array(matrix_type)(context, builder, operands[0])
    return cgutils.get_item_pointer(context, builder, matrix_type, matrix, operands[1:3])


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Load `matrix[row, column : column + LANES]`, without a bounds check.

    int8 is converted to float32. The bits of int32 are preserved, for `add_product`.
    """

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        stored_type = ir.VectorType(context.get_data_type(matrix.dtype), LANES)
        address = builder.bitcast(_build_pointer(context, builder, signature, operands), stored_type.as_pointer())
        values = builder.load(address, align=1, typ=stored_type)
        return builder.sitofp(values, _FLOATS) if matrix.dtype == types.int8 else builder.bitcast(values, _FLOATS)

    return _vector(matrix, types.intp, types.intp), generate


@intrinsic
def load_broadcast(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Load `matrix[row, column]` into every lane. Negative indices are not supported."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        number = builder.load(_build_pointer(context, builder, signature, operands))
        return context.cast(builder, builder.bitcast(number, ir.FloatType()), types.float32, _vector)

    return _vector(matrix, types.intp, types.intp), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    """Write `values` to `matrix[row, column : column + LANES]`, rounding them if `matrix` is int16."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        values = operands[3]
        if matrix.dtype == types.int16:
            integers = builder.fptosi(_call_llvm(builder, f"rint.{_SUFFIX}", _FLOATS, values), _INTEGERS)
            values = builder.trunc(integers, ir.VectorType(ir.IntType(16), LANES))
        address = builder.bitcast(_build_pointer(context, builder, signature, operands), values.type.as_pointer())
        builder.store(values, address, align=1)

    return types.void(matrix, types.intp, types.intp, _vector), generate


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start loading the cache line of `matrix[row, column]` into the L2 cache."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        address = builder.bitcast(_build_pointer(context, builder, signature, operands), cgutils.voidptr_t)
        to_read, into_second_level, as_data = (ir.IntType(32)(flag) for flag in (0, 2, 1))
        _call_llvm(builder, "prefetch.p0", ir.VoidType(), address, to_read, into_second_level, as_data)

    return types.void(matrix, types.intp, types.intp), generate


@inline
def exp(x: Any) -> Any:
    """Return e ** `x` with a relative error of 1e-6. `x` is clipped to ±30, so a product of two results is finite."""
    exponent = minimum(maximum(x, -30.0), 30.0) * 1.4426950408889634
    integer_part = _round(exponent)
    r = exponent - integer_part
    power = 1.0 + r * (0.693147 + r * (0.24022242 + r * (0.055507337 + r * (0.009671513 + r * 0.0013264727))))
    return power * _exp2_integer(integer_part)


@inline
def inverse_sqrt(x: Any) -> Any:
    """Return 1 / sqrt(`x`) within 0.2%, several times faster than a square root and a division."""
    estimate = _estimate_inverse_sqrt(x)
    return estimate * (1.5 - 0.5 * x * estimate * estimate)
