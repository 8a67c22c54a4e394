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

def multiply(a: NDArray[Any], b: NDArray[Any], c: NDArray[Any], threads: int) -> None: ...
def info() -> Info: ...
def get_num_threads() -> int: ...
def set_num_threads(threads: int) -> None: ...
