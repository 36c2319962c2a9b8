"""Models, steps, nodes and scopes."""

import functools
import inspect
import itertools
import operator
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from kernlap._library import CContext, encode, functions

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_end = functions["klap_end"]
_step_numbers = itertools.count()


class Span:
    """A context manager and a decorator. One object can be used again, nested and on any thread.

    Spans nest on their thread, so do not `await` or `yield` inside one."""

    __slots__ = ("_argument", "_begin")

    def __init__(self, begin: Callable[..., None], argument: object) -> None:
        self._begin, self._argument = begin, argument

    def __enter__(self) -> None:
        self._begin(self._argument)

    def __exit__(self, *_: object) -> None:
        _end()

    def __call__(self, function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        if (
            inspect.iscoroutinefunction(function)
            or inspect.isgeneratorfunction(function)
            or inspect.isasyncgenfunction(function)
        ):
            raise TypeError(
                f"{function!r} returns before its body runs, so a span around it would be empty; "
                "use `with` inside it, between its awaits or yields"
            )

        @functools.wraps(function)
        def inside_span(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            with self:
                return function(*args, **kwargs)

        return inside_span


@functools.lru_cache(maxsize=4096)
def _intern(name: str) -> int:
    if not isinstance(name, str):
        raise TypeError(f'a span needs a name, as in @kernlap.node("conv1"), not {name!r}')
    return int(functions["klap_intern"](encode(name)))


def model(name: str) -> Span:
    """Launches and allocations inside belong to this model."""
    return Span(functions["klap_model_begin"], _intern(name))


def node(name: str) -> Span:
    """Launches and allocations inside belong to this node, unless another is opened inside it."""
    return Span(functions["klap_node_begin"], _intern(name))


def scope(name: str) -> Span:
    """A span that does not change whom work belongs to."""
    return Span(functions["klap_scope_begin"], _intern(name))


def _begin_next_step(_: None) -> None:
    functions["klap_step_begin"](next(_step_numbers))


def step(number: int | None = None) -> Span:
    """One inference or iteration. Without a number, each entry takes the process's next, from 0."""
    if number is None:
        return Span(_begin_next_step, None)
    return Span(functions["klap_step_begin"], operator.index(number))


def capture() -> Span:
    """Returns this thread's model, step and node, for another thread to enter.

    pool.submit(kernlap.capture()(job))"""
    context = CContext()
    functions["klap_context_capture"](context)
    return Span(functions["klap_context_adopt"], context)
