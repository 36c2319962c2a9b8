"""Shapes of anything that has a `shape` and a `dtype`."""

import ctypes
import operator
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, runtime_checkable

from kernlap._library import DYNAMIC, OFF, CTensor, encode, functions


@runtime_checkable
class Tensor(Protocol):
    """Such as an array of NumPy, PyTorch, JAX or PyOpenCL. Its data is never read."""

    @property
    def shape(self) -> Iterable[Any]: ...

    @property
    def dtype(self) -> object: ...


Tensors = Tensor | Iterable[Tensor] | Mapping[str, Tensor]


def _dimension(size: Any) -> int:
    """Frameworks mark a dimension that is not known yet with None, a name or a negative number."""
    try:
        return max(operator.index(size), DYNAMIC)
    except TypeError:
        return DYNAMIC


def _convert(tensor: Tensor, name: str | None, layout: str | None) -> CTensor:
    dims = [_dimension(size) for size in tensor.shape]
    dtype = str(getattr(tensor.dtype, "name", tensor.dtype)).removeprefix("torch.")
    texts = (None if text is None else encode(text) for text in (name, dtype, layout))
    return CTensor(*texts, (ctypes.c_int64 * len(dims))(*dims), len(dims))


def _convert_all(group: Tensors, layout: str | None) -> tuple[ctypes.Array[CTensor], int]:
    if isinstance(group, Tensor):
        converted = [_convert(group, None, layout)]
    elif isinstance(group, Mapping):
        converted = [_convert(tensor, name, layout) for name, tensor in group.items()]
    else:
        converted = [_convert(tensor, None, layout) for tensor in group]
    return (CTensor * len(converted))(*converted), len(converted)


def tensors(inputs: Tensors = (), outputs: Tensors = (), *, layout: str | None = None) -> None:
    """States the tensors of the innermost open node, for this call of it.

    Each side is one tensor, several, or a mapping from their names. `layout` is any text."""
    if functions["klap_state_get"]() != OFF:
        functions["klap_node_tensors"](
            *_convert_all(inputs, layout), *_convert_all(outputs, layout)
        )


def describe_buffer(
    handle: int, tensor: Tensor | None, *, name: str | None = None, layout: str | None = None
) -> None:
    """Says what a device buffer holds; None forgets it. `handle` is a cl_mem, an SVM pointer or a
    VkBuffer, as a number. With `shapes = on`, each launch that takes it carries this shape."""
    converted = None if tensor is None else _convert(tensor, name, layout)
    functions["klap_buffer_describe"](handle, converted)
