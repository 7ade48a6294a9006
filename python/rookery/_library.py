"""The C library through cffi: loading it, its errors, its handles, and its arrays in NumPy."""

import ctypes
import functools
import os
import re
import threading
import warnings
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

FOLDER = Path(__file__).parent / "lib"
T = TypeVar("T")


class Error(Exception):
    """Any of Rookery's errors."""


class InputError(Error, ValueError):
    """A position, move, file or option is refused."""


class DeviceError(Error, RuntimeError):
    """A device failed or is missing, memory ran out, or a network overflowed."""


class ForkError(Error, RuntimeError):
    """A forked process used what its parent had loaded."""


def _open(path: str) -> dict[str, Any]:
    import cffi

    builder = cffi.FFI()
    builder.cdef((FOLDER / "api.h").read_text())
    library = builder.dlopen(path)
    # By default LLVM's OpenMP threads spin for 200 ms after their work, against PyTorch's own.
    set_defaults = getattr(ctypes.CDLL(path), "kmp_set_defaults", None)
    if set_defaults and not {"KMP_BLOCKTIME", "OMP_WAIT_POLICY"} & os.environ.keys():
        set_defaults(b"KMP_BLOCKTIME=1")
    return {"ffi": builder, "lib": library}


class _Library:
    """Is loaded on first use, because loading it starts the GPUs' drivers."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.parts: dict[str, Any] = {}
        self.process = 0  # that loaded it

    def load(self) -> dict[str, Any]:
        with self.lock:
            if not self.parts:
                self.parts = _open(str(FOLDER / "librookery.so.0"))
                self.process = os.getpid()
        return self.parts


class _Part:
    """Stands for cffi's `ffi` or `lib`."""

    def __init__(self, part: str) -> None:
        self._part = part

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # a tool that inspects the module must not load the library
            raise AttributeError(name)
        value = getattr(_library.load()[self._part], name)
        setattr(self, name, value)
        return value


_library = _Library()
ffi: Any = _Part("ffi")
lib: Any = _Part("lib")


def refuse_after_fork(process: int = 0) -> None:
    """`process` made what is about to be used; by default it is the one that loaded the library."""
    if (process or _library.process or os.getpid()) != os.getpid():
        raise ForkError(
            "this process was forked after its parent had used Rookery, and neither a GPU nor an"
            " open file survives that: start workers with multiprocessing.get_context('spawn')"
        )


def text_of(characters: Any) -> str:
    return str(ffi.string(characters).decode(errors="replace"))


def message_text(characters: Any) -> str:
    """A message, with the options that it names spelled as Python's arguments."""
    arguments = {"BACKEND": "backend", "INPUT": "format", "PRECISION": "precision"}
    text = re.sub(
        rf"`RK_({'|'.join(arguments)})_(\w+)`",
        lambda found: f'{arguments[found[1]]}="{found[2].lower()}"',
        text_of(characters),
    )
    return text.replace("`play_some` with ", "").replace("`rk_unlisted_gpu`", "'rookery devices'")


def check(status: int, message: Any, item: str = "") -> None:
    if status != lib.RK_OK:
        kind = DeviceError if status in (lib.RK_FAILURE, lib.RK_CANCELLED) else InputError
        raise kind(item + message_text(message.text))


def call(function: Any, *arguments: Any) -> str:
    """Calls a function that ends in an rk_message, without the GIL. Gives what it wrote there."""
    message = ffi.new("rk_message *")
    check(function(*arguments, message), message)
    return message_text(message.text) if message.text[0] != b"\0" else ""


def warn(text: str) -> None:
    if text:
        warnings.warn(text, stacklevel=3)


def choice(argument: str, name: str, prefix: str) -> int:
    """The value of the enum constant that is `prefix` and `name`."""
    options = _constants(prefix)
    if name not in options:
        raise InputError(f"{argument} is one of {', '.join(map(repr, options))}, not {name!r}")
    return options[name]


@functools.cache
def _constants(prefix: str) -> dict[str, int]:
    enums = {
        "RK_BACKEND_": "rk_backend_kind",
        "RK_HISTORY_": "rk_history",
        "RK_INPUT_": "rk_input_format",
        "RK_PLANES_": "rk_plane_type",
        "RK_PRECISION_": "rk_precision",
    }
    elements = sorted(ffi.typeof(enums[prefix]).elements.items())
    return {name.removeprefix(prefix).lower(): value for value, name in elements}


def structure(name: str, **fields: Any) -> Any:
    """A new structure with these fields, and its `size` if it has one."""
    made = ffi.new(f"{name} *")
    if hasattr(made, "size"):
        made.size = ffi.sizeof(name)
    for field, value in fields.items():
        try:
            setattr(made, field, value)
        except OverflowError:
            raise InputError(f"{field} cannot be {value}") from None
        except TypeError:
            raise TypeError(f"{field} cannot have the type {type(value).__name__}") from None
    return made


def _release(process: int, close: Callable[[Any], object], pointer: Any, parents: object) -> None:
    if process == os.getpid():
        close(pointer)


class Handle:
    """Owns something of the library. It keeps its parents until it is closed, even in a cycle."""

    def __init__(self, pointer: Any, close: Callable[[Any], object], *parents: object) -> None:
        self.pointer = pointer
        self.close = weakref.finalize(self, _release, os.getpid(), close, pointer, parents)
        self.close.atexit = False  # other threads and libraries may use it to the end

    def __reduce__(self) -> Any:
        raise TypeError("Rookery's objects cannot be copied or pickled: make one in each process")


def opened(function: Any, close: Any, *arguments: Any, parents: tuple[object, ...] = ()) -> Handle:
    """Calls a function whose last two arguments are a new handle's place and an rk_message."""
    place = ffi.new(ffi.typeof(function).args[-2])
    warning = call(function, *arguments, place)
    handle = Handle(place[0], close, *parents)
    warn(warning)
    return handle


def in_background(work: Callable[[], T]) -> "Future[T]":
    """Runs it on a thread that does not hold up the exit. Ctrl-C interrupts a wait for it."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="rookery", daemon=True).start()
    return future


@functools.cache
def dtype_of(name: Any) -> np.dtype[Any]:
    """The NumPy type with a C type's layout. A pointer becomes a number."""
    kind = ffi.typeof(name) if isinstance(name, str) else name
    if kind.kind == "array":
        return np.dtype((dtype_of(kind.item), kind.length))
    if kind.kind == "struct":
        fields = {
            "names": [name for name, _ in kind.fields],
            "formats": [dtype_of(field.type) for _, field in kind.fields],
            "offsets": [field.offset for _, field in kind.fields],
            "itemsize": ffi.sizeof(kind),
        }
        return np.dtype(fields)  # type: ignore[call-overload, no-any-return]
    letter = "f" if kind.cname == "float" else "i" if kind.cname.startswith("int") else "u"
    return np.dtype(f"{letter}{ffi.sizeof(kind)}")


def view(pointer: Any, count: int, dtype: DTypeLike = None) -> NDArray[Any]:
    """The library's own memory as an array, which must not outlive it."""
    kind = dtype_of(ffi.typeof(pointer).item) if dtype is None else np.dtype(dtype)
    return np.frombuffer(ffi.buffer(pointer, count * kind.itemsize) if count else b"", kind)


def address(array: NDArray[Any]) -> Any:
    """A contiguous array as an argument of any pointer type. It does not keep the array."""
    return ffi.cast("void *", array.__array_interface__["data"][0])
