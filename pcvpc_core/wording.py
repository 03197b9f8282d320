"""Phrases shared by messages, findings and captions."""

from collections.abc import Iterable


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """``counted(1200, "row")`` is "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def label(value: object) -> str:
    """A cell as the user would type it: 100.0 is "100"."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def listed(items: Iterable[object], most: int = 6) -> str:
    """ "1, 2 and 3", or the first few and how many more there are."""
    values = list(items)
    words = [label(value) for value in values[:most]]
    if len(values) > most:
        words.append(f"{len(values) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
