"""Products through the C API, on a GPU's own memory and on the CPU, from the same bytes."""

import ctypes
import os
from contextlib import ExitStack
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_uint32, c_void_p
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

BUILD = Path(os.environ.get("TILEMUL_BUILD", Path(__file__).parents[2] / "build" / "release"))
EMULATED = "TILEMUL_PLUGIN_DIR" in os.environ

CODES = {"float32": 1, "float64": 2, "complex64": 3, "complex128": 4, "float16": 5, "bfloat16": 6, "int32": 7}
CODES |= {"int16": 8, "int8": 9, "uint8": 10}
NATIVE, PORTABLE, TF32 = range(3)
OUT_OF_MEMORY = 2


def fields(kind, names):
    return [(name, kind) for name in names.split()]


class Matrix(ctypes.Structure):
    _fields_ = (
        *[("size", c_uint32), ("type", c_int32), ("data", c_void_p)],
        *fields(c_int64, "rows columns row_stride column_stride batch_stride"),
        *fields(c_int32, "structure triangle"),
        *fields(c_int64, "conjugate zero_point"),
        ("buffer", c_void_p),
    )


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("threads", c_int32),
        ("arithmetic", c_int64),
        ("device", c_char_p),
        ("verify", c_int64),
    )


class Epilogue(ctypes.Structure):
    _fields_ = (("size", c_uint32), ("activation", c_int32), *fields(POINTER(Matrix), "bias residual"))


def sized(kind, *values):
    return kind(ctypes.sizeof(kind), *values)


class RefusedError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


@cache
def library():
    loaded = ctypes.CDLL(str(BUILD / "lib" / "libtilemul.so"))
    loaded.tilemul_last_error.restype = loaded.tilemul_list_devices.restype = c_char_p
    return loaded


def call(name, *arguments):
    words = [
        c_int64(x) if isinstance(x, int) else byref(x) if isinstance(x, ctypes.Structure) else x for x in arguments
    ]
    if status := getattr(library(), f"tilemul_{name}")(*words):
        raise RefusedError(status, library().tilemul_last_error().decode())


class Emulator:
    """The emulator's settings and counters, by name."""

    def __init__(self):
        self.library = ctypes.CDLL(os.environ["TILEMUL_PLUGIN_DIR"] + "/libtilemul_device_cuda.so")
        self.library.emulator_variable.restype = POINTER(c_int64)
        self.library.emulator_launches.restype = c_char_p

    def launches(self):
        """The kernels that were launched since the last call."""
        return self.library.emulator_launches().decode().splitlines()

    def __getitem__(self, name):
        return self.library.emulator_variable(name.encode())[0]

    def __setitem__(self, name, value):
        self.library.emulator_variable(name.encode())[0] = value


def storage(kind):
    return np.dtype("uint16" if kind == "bfloat16" else kind)


def encode(values, kind):
    if kind == "bfloat16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    with np.errstate(all="ignore"):
        return values.astype(kind)


def decode(stored, kind):
    return (stored.astype(np.uint32) << 16).view(np.float32) if kind == "bfloat16" else stored


LAYOUTS = ("rows", "columns", "odd rows", "odd columns", "scattered")


@dataclass(frozen=True)
class Operand:
    """A stack of matrices. Gaps hold NaN, and on the emulator a guard page follows the last element's 16 bytes."""

    kind: str
    memory: np.ndarray
    first: int
    shape: tuple
    strides: tuple
    conjugate: bool = False
    zero_point: int = 0

    @staticmethod
    def of(values, kind, layout="rows", **more):
        """Rows and columns are aligned to 16 bytes, unless odd. A scattered matrix has gaps, and runs backwards."""
        values = values if values.ndim == 3 else values[None]
        size = storage(kind).itemsize
        count, lines, length = values.swapaxes(1, 2).shape if "columns" in layout else values.shape
        step, aligned = 2 if layout == "scattered" else 1, layout in ("rows", "columns")
        pitch = -(-length * size // 16) * 16 // size if aligned else length * step | 1
        extent = max(count * lines * pitch, 1)
        memory = np.full(-(-extent * size // 256) * 256, 0xFF, np.uint8).view(storage(kind))
        first, strides = len(memory) - extent, (lines * pitch, pitch, step)
        if "columns" in layout:
            strides = (lines * pitch, 1, pitch)
        if layout == "scattered" and values.size:
            first, strides = first + (count * lines - 1) * pitch, (-lines * pitch, -pitch, step)
        operand = Operand(kind, memory, first, values.shape, strides, **more)
        operand.view()[...] = encode(values, kind)
        return operand

    def view(self):
        strides = [stride * self.memory.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(self.memory[self.first :], self.shape, strides)

    def values(self):
        return decode(self.view(), self.kind)

    def heads(self, count):
        """One matrix, cut along its unit stride into a stack."""
        axis = self.strides.index(1)
        shape = [count, *self.shape[1:]]
        shape[axis] //= count
        return replace(self, shape=tuple(shape), strides=(shape[axis], *self.strides[1:]))

    def matrix(self, address, item=0):
        (count, rows, columns), (batch, *strides) = self.shape, self.strides
        batch *= count > 1
        data = address + (self.first + item * batch) * self.memory.itemsize
        return sized(
            Matrix, CODES[self.kind], data, rows, columns, *strides, batch, 0, 0, self.conjugate, self.zero_point
        )


def assert_same_bits(actual, expected):
    """Gaps included. Only the sign and payload of a NaN are free."""
    x, y = (decode(operand.memory, operand.kind) for operand in (actual, expected))
    x, y = x.view(x.real.dtype), y.view(y.real.dtype)
    bits = f"u{x.itemsize}"
    wrong = np.flatnonzero((x.view(bits) != y.view(bits)) & ~(np.isnan(x) & np.isnan(y)))
    assert not wrong.size, f"{wrong.size} numbers differ; at {wrong[0]} is {x[wrong[0]]!r}, not {y[wrong[0]]!r}"


@dataclass(frozen=True)
class Product:
    a: Operand
    b: Operand
    c: Operand
    alpha: complex = 1
    beta: complex = 0
    arithmetic: int = NATIVE
    activation: int = 0
    bias: Operand | None = None
    residual: Operand | None = None

    def operands(self):
        return {id(x): x for x in (self.a, self.b, self.c, self.bias, self.residual) if x}.values()

    def arguments(self, addresses, item=0, device=None):
        """From alpha to the options."""

        def matrix(operand):
            return ctypes.pointer(operand.matrix(addresses[id(operand)], item)) if operand else None

        kind = "float32" if "float16" in self.c.kind else self.c.kind
        alpha, beta = (np.array(x, kind).tobytes() for x in (self.alpha, self.beta))
        fused = self.activation or self.bias or self.residual
        epilogue = sized(Epilogue, self.activation, matrix(self.bias), matrix(self.residual)) if fused else None
        options = sized(Options, 0, self.arithmetic, device)
        return alpha, matrix(self.a), matrix(self.b), beta, matrix(self.c), epilogue, options

    def from_host(self, device):
        """C, with the operands in host memory."""
        result = self.c.memory.copy()
        addresses = {id(x): (result if x is self.c else x.memory).ctypes.data for x in self.operands()}
        for item in range(self.c.shape[0]):
            call("buffer_gemm", *self.arguments(addresses, item, device.encode()))
        return replace(self.c, memory=result)

    def on_cpu(self):
        return replace(self, arithmetic=PORTABLE).from_host("cpu")


class Gpu:
    def __init__(self, name, wrapping=None):
        self.name = name
        self.stream = c_void_p()
        if wrapping is None:
            call("stream_create", name.encode(), byref(self.stream))
        else:
            call("stream_wrap", name.encode(), c_void_p(wrapping), byref(self.stream))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        library().tilemul_stream_destroy(self.stream)

    def allocate(self, size, cleanup):
        memory = c_void_p()
        call("stream_allocate", self.stream, size, byref(memory))
        cleanup.callback(library().tilemul_stream_free, self.stream, memory)
        return memory.value

    def upload(self, array, cleanup):
        address = self.allocate(array.nbytes, cleanup)
        call("stream_upload", self.stream, c_void_p(address), c_void_p(array.ctypes.data), array.nbytes)
        call("stream_synchronize", self.stream)  # the array may not live long
        return address

    def download(self, address, like):
        array = np.empty_like(like)
        call("stream_download", self.stream, c_void_p(array.ctypes.data), c_void_p(address), array.nbytes)
        call("stream_synchronize", self.stream)
        return array

    def place(self, product, cleanup):
        return {id(operand): self.upload(operand.memory, cleanup) for operand in product.operands()}

    def queue(self, product, addresses):
        call("stream_gemm", self.stream, product.c.shape[0], *product.arguments(addresses))

    def result(self, product, addresses):
        return replace(product.c, memory=self.download(addresses[id(product.c)], product.c.memory))

    def run(self, product):
        with ExitStack() as cleanup:
            addresses = self.place(product, cleanup)
            self.queue(product, addresses)
            return self.result(product, addresses)


def numbers(random, kind, shape, flavour="ordinary"):
    if "int" in kind:
        limits = np.iinfo(kind)
        return random.integers(limits.min, limits.max, shape, endpoint=True)
    if "complex" in kind:
        parts = numbers(random, np.finfo(kind).dtype.name, (*shape, 2), flavour)
        return parts.view(np.complex128)[..., 0]
    values = random.standard_normal(shape)
    if flavour == "zeros":  # of both signs, and small integers that cancel
        return np.round(values)
    if flavour == "underflow":  # products that are subnormal, or round to a signed zero
        return values * {"float64": 2.0**-538, "float16": 2.0**-20}.get(kind, 2.0**-75.5)
    if flavour == "special":
        rare = random.choice([np.inf, -np.inf, np.nan, 0, 1e-40], shape)
        return np.where(random.random(shape) < 2 / max(values.size, 1), rare, values)
    return values


def make(random, kind, m, n, k, layouts=("rows",) * 3, count=1, flavour="ordinary", b_kind=None, c_kind=None, **more):
    """With beta = 0, C starts out full of NaN."""
    b_kind, c_kind = b_kind or kind, c_kind or ("int32" if "int" in kind else "float32" if "float16" in kind else kind)
    c = numbers(random, c_kind, (count, m, n), "zeros" if flavour == "underflow" else flavour)
    if not more.get("beta") and c_kind != "int32":
        c *= np.nan
    return Product(
        Operand.of(numbers(random, kind, (count, m, k), flavour), kind, layouts[0]),
        Operand.of(numbers(random, b_kind, (count, k, n), flavour), b_kind, layouts[1]),
        Operand.of(c, c_kind, layouts[2]),
        **more,
    )


def attention(random, layouts, heads=3, side=72):
    """The items of A, and those of B, lie side by side in one matrix."""
    product = make(random, "bfloat16", side, side, side, count=heads)
    shapes = {"rows": (side, heads * side), "columns": (heads * side, side)}
    a, b = (Operand.of(numbers(random, "bfloat16", shapes[x], "zeros"), "bfloat16", x).heads(heads) for x in layouts)
    return replace(product, a=a, b=b)
