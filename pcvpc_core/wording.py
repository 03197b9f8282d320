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


def p_value(p: float) -> str:
    """Three decimals near 0.05, so that rounding cannot carry a p across it."""
    return "p < 0.001" if p < 0.00095 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def ordinal(number: float) -> str:
    text = f"{number:.6g}"
    teen = text[-2:-1] == "1"
    return text + ("th" if teen or "." in text else {"1": "st", "2": "nd", "3": "rd"}.get(text[-1], "th"))


def digits(number: float, significant: int = 3) -> str:
    """Rounded for reading, without an exponent for everyday sizes: 1234.5 is "1,230"."""
    return f"{float(f'{number:.{significant}g}'):,.10g}"
