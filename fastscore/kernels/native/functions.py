"""What the decorators of `jit.py` return. Nothing is compiled or loaded until a kernel is called."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, update_wrapper
from typing import Any, NoReturn, cast

from fastscore.kernels.native import cache, loading, signatures
from fastscore.kernels.native.stamping import stamp_of
from fastscore.kernels.native.targets import Target, best_target

_listeners: list[Callable[[], None]] = []
_slow_way_warning = threading.Lock()  # It is taken for good, so that a process warns once.


@contextmanager
def on_first_compile(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` once if a kernel that is called inside the block has to be compiled, before that begins."""
    once = threading.Lock()

    def tell() -> None:
        if once.acquire(blocking=False):
            listener()

    _listeners.append(tell)
    try:
        yield
    finally:
        _listeners.remove(tell)


class Intrinsic:
    """A function of `intrinsics.py`."""

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def _numba_type_(self) -> object:
        """The type that Numba gives this object when compiled code names it."""
        from fastscore.kernels.native.compiling import type_of_intrinsic

        return type_of_intrinsic(self.name)


class Step:
    """A function that compiled code can call."""

    def __init__(self, function: Callable[..., Any], *, is_inlined: bool) -> None:
        update_wrapper(cast(Any, self), function)
        self.function = function
        self.is_inlined = is_inlined

    @cached_property
    def dispatcher(self) -> Any:
        """Numba's own object for the function, which holds its LLVM for each signature."""
        from fastscore.kernels.native.compiling import dispatcher_of

        return dispatcher_of(self.function, is_inlined=self.is_inlined)

    @property
    def _numba_type_(self) -> object:
        """The type that Numba gives this object when compiled code names it."""
        return self.dispatcher._numba_type_


class Kernel(Step):
    """A function that Python can call too."""

    def __init__(self, function: Callable[..., Any], *, keeps_gil: bool) -> None:
        if function.__closure__:
            raise TypeError(f"The kernel {function.__name__} is cached by its name, so it cannot be a closure.")
        super().__init__(function, is_inlined=False)
        self.keeps_gil = keeps_gil
        self.name = f"{function.__module__}.{function.__name__}"
        # The stamp is taken now, so that it is of the source that was imported, even if that is replaced later.
        self.key = f"{self.name.removeprefix('fastscore.')}-{stamp_of(function.__code__.co_filename)}"
        self._entry: Callable[..., Any] | None = None
        self._loading = threading.Lock()

    def __call__(self, *arguments: object) -> Any:
        return (self._entry or self._load())(*arguments)

    def __reduce__(self) -> str:
        return self.function.__name__

    def compile(self, targets: Sequence[Target]) -> list[bytes]:
        """Return an object file for each target."""
        from fastscore.kernels.native.compiling import compile_kernel

        return compile_kernel(self.function, targets, keeps_gil=self.keeps_gil)

    def load_from(self, compile_elsewhere: Callable[[], list[bytes] | None]) -> None:
        """Load what another process compiles, unless a thread has begun on this kernel. Its callers wait meanwhile."""
        if not self._loading.acquire(blocking=False):
            return
        try:
            if self._entry is None and (codes := compile_elsewhere()):
                cache.write_if_possible(self.key, best_target(), codes[0])
                self._entry = loading.load(codes[0], self.name, self._refuse)
        finally:
            self._loading.release()

    def _load(self) -> Callable[..., Any]:
        with self._loading:
            if self._entry is None:
                try:
                    code = cache.read(self.key, best_target()) or self._compile_here()
                    self._entry = loading.load(code, self.name, self._refuse)
                except Exception as error:  # There is no telling how a private part fails once it has changed.
                    self._entry = self._compile_plainly(error)
        return self._entry

    def _compile_plainly(self, reason: Exception) -> Callable[..., Any]:
        """Compile by Numba's public way. If the fault is the kernel's own, this fails too."""
        from fastscore.kernels.native.plain import entry_of

        entry = entry_of(self)
        if _slow_way_warning.acquire(blocking=False):
            warnings.warn(
                "fastscore's own compiler failed with these versions of Numba and llvmlite, so every run compiles its "
                "kernels again. The figures are the same. To be fast again, upgrade fastscore or install an older "
                f"Numba. The failure was {reason!r}.",
                RuntimeWarning,
                stacklevel=1,
            )
        return entry

    def _compile_here(self) -> bytes:
        for listener in tuple(_listeners):
            listener()
        (code,) = self.compile([best_target()])
        cache.write_if_possible(self.key, best_target(), code)
        return code

    def _refuse(self, *arguments: object) -> NoReturn:
        """Say why the machine code turned its arguments down, or failed with them."""
        signatures.check(self.function, arguments)
        raise RuntimeError(f"The kernel {self.name} raised an exception.")
