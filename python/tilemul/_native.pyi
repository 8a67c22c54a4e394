from typing import Any, TypeAlias, TypedDict, type_check_only

from numpy.typing import NDArray

Exported: TypeAlias = NDArray[Any] | tuple[NDArray[Any], int]
Pair: TypeAlias = tuple[int, int]

@type_check_only
class Info(TypedDict):
    version: str
    isa: str
    supported_isas: list[str]
    threads: int
    usable_cpus: int
    batch_invariant: bool

@type_check_only
class Device(TypedDict):
    name: str
    model: str
    types: list[str]
    is_host_cpu: bool
    memory_bytes: int
    budget_bytes: int
    held_bytes: int
    uploaded_bytes: int
    downloaded_bytes: int
    peer_bytes: int
    tiles: int
    failures: int

class Packed:
    @property
    def type(self) -> int: ...
    @property
    def bytes(self) -> int: ...
    def unpack(self, w: Exported, /) -> None: ...
    def unpack_rows(self, rows: NDArray[Any], w: Exported, /) -> None: ...
    def unpack_integers(self, w: Exported, scales: Exported, zero_points: Exported, /) -> None: ...

torch: Any  # its functions take PyTorch's tensors; see python/torch.hpp

def multiply(
    a: Exported,
    b: Exported,
    c: Exported,
    threads: int,
    arithmetic: int,
    device: str | None,
    verify: bool | None,
    zero_points: Pair,
) -> bool: ...
def add_exactly(
    a: Exported,
    b: Exported,
    sums: NDArray[Any],
    threads: int,
    arithmetic: int,
    device: str | None,
    verify: bool | None,
    zero_points: Pair,
) -> None: ...
def multiply_on_gpu(
    routine: str,
    device: str,
    stream: int,
    wait: bool,
    tensors: list[Any],
    arithmetic: int,
    zero_points: Pair,
    activation: int,
    /,
) -> None: ...
def bfloat16_bits(capsule: object, /) -> NDArray[Any] | None: ...
def is_writable(capsule: object, /) -> bool | None: ...
def pack(
    w: Exported,
    groups: int,
    type: int,
    group_size: int,
    scales: Exported | None,
    zero_points: Exported | None,
    threads: int,
    /,
) -> Packed: ...
def linear(
    x: Exported,
    zero_point: int,
    weights: Packed,
    bias: Exported | None,
    activation: int,
    residual: Exported | None,
    y: Exported,
    threads: int,
    arithmetic: int,
    /,
) -> None: ...
def conv2d(
    x: Exported,
    filters: Packed,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    bias: Exported | None,
    activation: int,
    residual: Exported | None,
    y: Exported,
    threads: int,
    arithmetic: int,
    /,
) -> None: ...
def attention(
    q: Exported,
    k: Exported,
    v: Exported,
    mask: Exported | None,
    past: int | None,
    scale: float | None,
    y: Exported,
    log_totals: Exported | None,
    threads: int,
    /,
) -> None: ...
def solve(a: NDArray[Any], b: NDArray[Any], x: NDArray[Any], threads: int, /) -> bool: ...
def inv(a: NDArray[Any], x: NDArray[Any], threads: int, /) -> bool: ...
def cholesky(a: NDArray[Any], upper: bool, factor: NDArray[Any], threads: int, /) -> bool: ...
def det(a: NDArray[Any], det: NDArray[Any], threads: int, /) -> None: ...
def slogdet(a: NDArray[Any], sign: NDArray[Any], logarithm: NDArray[Any], threads: int, /) -> None: ...
def qr(a: NDArray[Any], q: NDArray[Any] | None, r: NDArray[Any], threads: int, /) -> None: ...
def qr_reflectors(a: NDArray[Any], factors: NDArray[Any], tau: NDArray[Any], threads: int, /) -> None: ...
def devices() -> list[Device]: ...
def set_device_budget(device: str, nbytes: int) -> None: ...
def verify_counts() -> dict[str, int]: ...
def info() -> Info: ...
def get_num_threads() -> int: ...
def set_num_threads(threads: int) -> None: ...
