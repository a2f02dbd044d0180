"""Caches that a whole class of visitors can share, and that are freed with their owner."""

from collections.abc import Callable, Hashable
from threading import Condition
from typing import Any, Generic, TypeVar
from weakref import WeakMethod

from cachetools import LRUCache, cached

Value = TypeVar("Value")


class Memo(Generic[Value]):
    """Like `lru_cache`, but callers wait for a result that is being made, and do not remake it."""

    def __init__(self, make: Callable[..., Value], size: int) -> None:
        self._cached = cached(LRUCache(size), condition=Condition())(make)

    def __call__(self, *key: Hashable, **named: Hashable) -> Value:
        return self._cached(*key, **named)


class Kept(dict[Hashable, Any]):
    """Up to `most` results. Unlike a `Memo`, it is made at once, and holds no owner."""

    def __init__(self, most: int) -> None:
        self.most = most

    def made(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if (made := self.get(key)) is None:
            made = make()
            if len(self) >= self.most:
                self.clear()
            self[key] = made
        return made


def weakly(method: Callable[..., Value]) -> Callable[..., Value]:
    """A bound method that does not hold its object: cycles wait for a rare full collection."""
    reference = WeakMethod(method)

    def call(*arguments: Any) -> Value:
        bound = reference()
        assert bound is not None
        return bound(*arguments)

    return call
