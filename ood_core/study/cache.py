"""A cache that lives and dies with its study."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import ref

from ood_core.base.cache import Memo
from ood_core.study.study import Study

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
KEPT = 8  # results for each study and function


def per_study(
    work: Callable[Concatenate[Study, Arguments], Value],
) -> Callable[Concatenate[Study, Arguments], Value]:
    """Like `lru_cache`, but a visitor's upload is not kept in memory after they have left."""

    @wraps(work)
    def remembered(study: Study, /, *args: Any, **kwargs: Any) -> Value:
        if work not in study.caches:
            owner: Callable[[], Any] = ref(study)  # a cycle would wait for a full collection
            memo = Memo(lambda *given, **named: work(owner(), *given, **named), KEPT)
            study.caches.setdefault(work, memo)
        result: Value = study.caches[work](*args, **kwargs)
        return result

    return remembered
