"""Which versions keep their places when a model has more than `limits.versions`."""

from collections import Counter
from collections.abc import Collection, Mapping

_ESTABLISHED = 1000  # predictions; a version that holds as many never loses its place
_MOST_REMEMBERED = 10_000  # versions


class Crowding:
    """A new version takes the place of one that has sent no more than it has, as in the Space-Saving algorithm.

    So real traffic displaces junk. Among equals the latest to come goes first, so junk churns only one place.
    """

    def __init__(self) -> None:
        self._sent: Counter[str] = Counter()  # by version, while it had no place

    def contest(
        self, arriving: Mapping[str, int], held: Mapping[str, int], configured: Collection[str], places: int
    ) -> tuple[list[str], list[str]]:
        """The new versions that get a place, and those that lose theirs. `held` is in order of arrival."""
        if len(self._sent) > _MOST_REMEMBERED:
            self._sent = Counter(dict(self._sent.most_common(_MOST_REMEMBERED // 2)))
        self._sent.update(new := {version: rows for version, rows in arriving.items() if version not in held})

        def strength(version: str) -> tuple[bool, int]:
            rows = held[version] + arriving.get(version, 0) if version in held else 0
            return version in configured, self._sent[version] + rows

        newcomers, free = sorted(new, key=strength, reverse=True), max(places - len(held), 0)
        small = (version for version in reversed(list(held)) if held[version] < _ESTABLISHED)
        rivals = zip(newcomers[free:], sorted(small, key=strength), strict=False)
        won = [(new, old) for new, old in rivals if strength(new) >= strength(old)]
        return newcomers[: free + len(won)], [old for _, old in won]
