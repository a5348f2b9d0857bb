"""Which datasets are noise. Graphs and search leave them out; rerun plans never look here."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from fnmatch import translate

from airflow_provider_rentgen.store.database import text_array


class Hiding:
    """Patterns over full names, in any letter case. `*` is any text, and a leading `!` makes an exception."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        hidden = tuple(pattern.lower() for pattern in patterns if not pattern.startswith("!"))
        shown = tuple(pattern[1:].lower() for pattern in patterns if pattern.startswith("!"))
        self._hidden, self._shown = _expression(hidden), _expression(shown)
        # The same rules for LIKE, where there are too many names to fetch.
        self.parameters = {"hidden": _like(hidden), "shown": _like(shown)}

    def hides(self, full_name: str) -> bool:
        name = full_name.lower()
        return bool(self._hidden.fullmatch(name)) and not self._shown.fullmatch(name)


def escape_like(text: str) -> str:
    return re.sub(r"[\\%_]", r"\\\g<0>", text)


@functools.lru_cache(maxsize=16)
def _like(patterns: tuple[str, ...]) -> str:
    return text_array(escape_like(pattern).replace("*", "%") for pattern in patterns)


@functools.lru_cache(maxsize=16)
def _expression(patterns: tuple[str, ...]) -> re.Pattern[str]:
    literal = (re.sub(r"[?[]", r"[\g<0>]", pattern) for pattern in patterns)
    return re.compile("|".join(map(translate, literal)) or "(?!)")
