from typing import Any, TypedDict, type_check_only

from numpy.typing import NDArray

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

def multiply(
    a: NDArray[Any],
    b: NDArray[Any],
    c: NDArray[Any],
    threads: int,
    device: str | None = None,
    verify: bool | None = None,
) -> None: ...
def devices() -> list[Device]: ...
def set_device_budget(device: str, nbytes: int) -> None: ...
def verify_counts() -> dict[str, int]: ...
def info() -> Info: ...
def get_num_threads() -> int: ...
def set_num_threads(threads: int) -> None: ...
