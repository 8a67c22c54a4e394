"""Lets threadpoolctl, and so scikit-learn, see and limit tilemul's threads."""

from threadpoolctl import LibController

from tilemul import _native


class Controller(LibController):  # type: ignore[misc]  # threadpoolctl has no type hints
    """A process holds one copy of the library, so the one that threadpoolctl finds is the extension's."""

    user_api = "blas"
    internal_api = "tilemul"
    filename_prefixes = ("libtilemul",)
    check_symbols = ("tilemul_set_num_threads",)

    def get_num_threads(self) -> int:
        return _native.get_num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        _native.set_num_threads(num_threads)

    def get_version(self) -> str:
        return _native.info()["version"]

    def set_additional_attributes(self) -> None:
        self.architecture = _native.info()["isa"]
