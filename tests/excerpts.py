"""What a page of the manual shows of a command's output, held against what the command prints.

`...` stands for any text within a line. On a line of its own it stands for any number of lines.
Spacing and blank lines do not count, nor does a time in seconds.
"""

import re
from difflib import SequenceMatcher
from itertools import groupby

GAP = "..."
WHOLE_OUTPUT = "?"  # Written under a new command, it is rewritten as all that the command prints.
_SECONDS = re.compile(r"(under )?\d[\d.]* ?s\b")
_FIGURE = re.compile(r"-?\d+([.,]\d+)*(e[-+]?\d+)?")


def matches(excerpt, output, *, same_figures=True):
    """Without `same_figures`, any number matches any other, and only the words are compared."""
    pattern = "".join(
        r"(.*\n)*?" if line == GAP else ".*".join(map(re.escape, line.split(GAP))) + "\n"
        for line in _comparable(excerpt, same_figures)
    )
    text = "".join(f"{line}\n" for line in _comparable(output, same_figures))
    return re.fullmatch(pattern, text) is not None


def rewritten(excerpt, output):
    """The parts of the output that are most like the parts of the excerpt, with gaps between."""
    if matches(excerpt, output):
        return excerpt
    if excerpt.strip() == WHOLE_OUTPUT:
        return output
    printed, kept = output.splitlines(), {}
    for is_gap, part in groupby(excerpt.strip("\n").splitlines(), lambda line: line.strip() == GAP):
        if not is_gap:
            lines = list(part)
            first = _nearest(lines[0], printed, max(kept)) if kept else 0
            last = first if len(lines) == 1 else _nearest(lines[-1], printed, first)
            for place in range(first, last + 1):
                still_true = (line for line in lines if matches(line, printed[place]))
                kept[place] = next(still_true, printed[place])
    shown = (kept.get(place, f"  {GAP}") for place in range(len(printed)))
    return "".join(f"{line}\n" for line, _ in groupby(shown))


def _comparable(text, same_figures):
    text = _SECONDS.sub("some seconds", text)
    text = text if same_figures else _FIGURE.sub("#", text)
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def _nearest(line, printed, start):
    places = range(start, len(printed))
    return max(places, key=lambda place: SequenceMatcher(None, line, printed[place]).ratio())
