"""Inferring which numbers in a column are codes for a missing value."""

import numpy as np

from stroke_core.io.raw_column import RawColumn

_HIGH_CODES = (
    *(77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 999.9),
    *(5555, 6666, 7777, 8888, 9997, 9998, 9999, 55555, 77777, 88888, 99999, 999999),
)
_LOW_CODES = (-1, -7, -8, -9, -77, -88, -99, -999, -9999)
_SORTED_CODES = np.sort(_HIGH_CODES + _LOW_CODES)
_REFUSAL_CODES = (7, 8, 9)
_MAX_SCALE_LENGTH = 10


def infer_missing_codes(raw: RawColumn, is_ordinal: bool = True) -> tuple[str, ...]:
    """Return codes such as 9999 or -9 that lie far from the other values of `raw`.

    If `is_ordinal`, also return 7, 8 and 9 where they follow a gap after a short scale.
    """
    numbers, counts = raw.numbers[raw.is_number], raw.counts[raw.is_number]
    is_regular = _SORTED_CODES[np.searchsorted(_SORTED_CODES[:-1], numbers)] != numbers
    regular = numbers[is_regular]
    if len(regular) < 2:
        return ()
    minimum, maximum = regular.min(), regular.max()
    high = [code for code in _HIGH_CODES if code > 2 * maximum]
    # In a short scale, -1 may be one of the levels.
    low = [code for code in _LOW_CODES if minimum >= 0 and (code != -1 or len(regular) > _MAX_SCALE_LENGTH)]
    refusals = _find_refusal_codes(regular, counts[is_regular]) if is_ordinal else []
    present = set(numbers[~is_regular]) | set(refusals)
    return tuple(f"{code:g}" for code in (*low, *refusals, *high) if code in present)


def _find_refusal_codes(numbers: np.ndarray, counts: np.ndarray) -> list[float]:
    if numbers.min() not in (0, 1) or numbers.max() > max(_REFUSAL_CODES) or (numbers % 1).any():
        return []
    frequencies = np.bincount(numbers.astype(int), counts, minlength=11)
    first = int(numbers.min())
    last = first + int(np.argmin(frequencies[first:] > 0)) - 1  # of the consecutive values
    codes = [float(code) for code in np.flatnonzero(frequencies) if code > last]
    if last == first or not codes or not set(codes) <= set(_REFUSAL_CODES):
        return []
    if last == first + 1:
        return codes
    # A count's tail can skip a value by chance. A code follows a gap that the tail's decay makes unlikely.
    expected_count = frequencies[last] * min(1, frequencies[last] / frequencies[last - 1])
    code_frequencies = frequencies[last + 1 :]
    is_gap_unlikely = expected_count >= 15 or code_frequencies.max() >= (3 if expected_count >= 5 else 5)
    return codes if is_gap_unlikely and code_frequencies.sum() <= 0.3 * counts.sum() else []
