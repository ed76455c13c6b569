"""The one way that bentcoin compiles a function with numba."""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

type Array = np.ndarray
"""What kernels take. They check neither its type nor any bound."""


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile lazily, without the GIL, and keep the result on disk where a folder is writable.

    Use it bare or with `numba.njit`'s options. numba notices edits to a kernel's own file only, so
    the cache entry is named after the source of every bentcoin module that the file draws on.
    """
    if function is None:
        return functools.partial(kernel, **options)
    function.__qualname__ += "_" + _sources_digest(function.__module__)
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    if numba.extending.is_jitted(compiled):
        with contextlib.suppress(RuntimeError):  # numba's word for "no writable cache folder"
            compiled.enable_caching()
    return compiled


def by_address(function: Any, inputs: tuple[np.ndarray, ...]) -> Any:
    """What PyTensor compiled, in a form that leaves a kernel the same for every model, and so cached."""
    signature = (numba.typeof(inputs),)
    function.vm.jit_fn.compile(signature)
    return numba.types.CompileResultWAP(function.vm.jit_fn.overloads[signature])


@functools.cache
def _sources_digest(module_name: str) -> str:
    digest = hashlib.sha256()
    module = sys.modules.get(module_name)
    imported = {
        value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        for value in getattr(module, "__dict__", {}).values()
    }
    for name in sorted(str(name) for name in imported - {module_name}):
        if name.startswith("bentcoin.") and not hasattr(sys.modules[name], "__path__"):
            digest.update(Path(inspect.getfile(sys.modules[name])).read_bytes())
            digest.update(_sources_digest(name).encode())
    return digest.hexdigest()[:8]
