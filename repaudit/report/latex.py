"""A sentence and a table for a paper. The file compiles alone, and can be `\\input` as it is."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

from repaudit.report.document import Document, ShownTable, one_line, tables_of

# \@nodocument is \relax once a document has begun.
_OPENING = r"""% Made by repaudit. Compile this file alone, or \input it. It needs no packages.
\def\repauditend{}
\expandafter\ifx\csname @nodocument\endcsname\relax\else
  \documentclass{article}\def\repauditend{\end{document}}\begin{document}
\fi
"""
_MATHEMATICS = """
    ≤le ≥ge ≠ne ≈approx ≡equiv ∝propto ±pm ·cdot ⋅cdot ∘circ √surd ∞infty ‖Vert ⟨langle ⟩rangle
    ⌈lceil ⌉rceil ⌊lfloor ⌋rfloor ∑sum ∏prod ∫int ∂partial ∇nabla ∀forall ∃exists ∈in ∉notin
    ⊂subset ⊆subseteq ∩cap ∅emptyset →to ⇒Rightarrow …ldots µmu ϵepsilon ϕphi
    ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega
    \N{MULTIPLICATION SIGN}times \N{TILDE OPERATOR}sim \N{UNION}cup \N{SCRIPT SMALL L}ell
"""
"""Each sign, with the command that prints it."""
_SYMBOLS = {
    **{char: f"\\{char}" for char in "#$%&{}"},
    **{char: f"{{{char}}}" for char in "[]*"},
    "_": r"\texttt{\char95}",
    '"': r"\texttt{\char34}",
    "'": "'{}",
    "`": "{}`{}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\N{EN DASH}": r"\textendash{}",
    "\N{EM DASH}": r"\textemdash{}",
    "\N{MINUS SIGN}": "$-$",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'{}",
    **{entry[0]: f"$\\{entry[1:]}$" for entry in _MATHEMATICS.split()},
    **{
        letter: f"\\{name}{{}}"
        for letter, name in zip("ßæÆœŒøØ", ("ss", "ae", "AE", "oe", "OE", "o", "O"), strict=True)
    },
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_FORMS = {"<super>": "$^{%s}$", "<sub>": "$_{%s}$", "<font>": r"\textbf{%s}"}
# In letters, set by eye on compiled tables. A short cell, such as an interval, never wraps. One up
# to the middling length wraps at a fixed width, and longer ones share the rest of the line.
_SHORT_CELL, _MIDDLING_CELL = 16, 24
_LONGEST_FIGURE = 36  # In a crowded table, a longer cell is text, and gets a line of its own.
_LONG_WORD = 12  # A longer word may be broken.
_NUMBER = re.compile(r"\d+([.,]\d+)+")
# The article class has the smallest usual page: at \footnotesize, 39 ems by 45 lines or more.
_PAGE_EMS, _PAGE_LINES = 39, 45
_EMS_TO_WRAP = 6  # The longest word that `_word` leaves whole in a name.
_EMS_BETWEEN_COLUMNS = 0.7  # Twice the \tabcolsep of 3pt.
_WAITING_TABLES = 16  # LaTeX before 2015 gives up when 18 floats wait for a page.


def as_latex(documents: Sequence[Document]) -> str:
    parts = [_OPENING, *map(_paragraph, documents)]
    for number, table in enumerate(_tables_that_fit(documents), 1):
        parts.append(_table(table) + "\\clearpage\n" * (number % _WAITING_TABLES == 0))
    return "\n".join([*parts, "\\repauditend\n"])


def escape(text: str) -> str:
    """Text that prints as it reads, in plain ASCII, whatever the engine and the font encoding."""
    words = unicodedata.normalize("NFC", one_line(text)).split()
    escaped = " ".join(map(_word, words)).replace("'{}s ", "'s ")
    escaped = re.sub(r"-(?=-)|,(?=,)", r"\g<0>{}", escaped)  # These would be ligatures.
    return escaped.replace(r"$\rho$ $\le$ ", r"$\rho \le {}$").replace(" = ", "~=~")


def _word(word: str) -> str:
    """A long name may break after punctuation, and anywhere if it has none, but not in a number."""
    if word.isascii() and word.strip("(),.:;").isalpha() and len(word) < 2 * _LONG_WORD:
        return word
    numbers = [found.span() for found in _NUMBER.finditer(word)]
    whole = {k for start, end in numbers if end - start <= _SHORT_CELL for k in range(start, end)}
    pieces, run = [], 0
    for place, char in enumerate(word):
        pieces.append(_character(char))
        run += 1 if char.isascii() else 4
        if place not in whole and (len(word) > _LONG_WORD or not word.isascii()):
            if (char in "_(/=." and run > 2) or run >= _LONG_WORD:
                pieces.append(r"\penalty900{}")
                run = 0
    return "".join(pieces)


def _character(char: str) -> str:
    if char in _SYMBOLS or char.isascii():
        return _SYMBOLS.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    form, plain = unicodedata.decomposition(char).split(" ")[0], unicodedata.normalize("NFKC", char)
    if form in _FORMS and re.fullmatch(r"[A-Za-z0-9+()\N{MINUS SIGN}]", plain):
        return _FORMS[form] % plain.replace("\N{MINUS SIGN}", "-")
    greek = re.fullmatch(r"GREEK SMALL LETTER (?!OMICRON)(\w+)", unicodedata.name(char, ""))
    if greek and "\u03b1" <= char <= "\u03c9":
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"
    return f"{{[}}U+{ord(char):04X}{{]}}"


def _paragraph(document: Document) -> str:
    text = "\n".join(map(escape, [document.sentence, *document.caveats]))
    return f"\\begin{{sloppypar}}\n{text}\n\\end{{sloppypar}}\n"


def _tables_that_fit(documents: Sequence[Document]) -> Iterator[ShownTable]:
    """Without a package a table cannot cross pages, so a long one becomes several."""
    alike: dict[tuple[str, ...], list[Document]] = {}
    for document in documents:
        for row in document.rows:
            alike.setdefault(tuple(row), []).append(replace(document, rows=[row]))
    for rows in alike.values():
        page: list[Document] = []
        for each in rows:
            if page and _lines(*tables_of([*page, each], stand_alone=True)) > _PAGE_LINES:
                yield from tables_of(page, stand_alone=True)
                page = []
            page.append(each)
        yield from tables_of(page, stand_alone=True)


def _lines(table: ShownTable) -> float:
    """The height of a table and its caption in lines, erring on the high side."""

    def wrapped(text: str, ems: float) -> int:
        # Ragged lines end about two ems short, and a letter is half an em.
        return math.ceil(_letters(text) / 2 / (ems - 2))

    widths = _widths(table)
    lines: float = 3 + math.ceil(_letters(table.caption) / 2 / _PAGE_EMS)  # It is justified.
    if _is_crowded(widths):
        is_above = _stand_above(widths)
        ems = [0 if above else _ems_for_a_figure(widths) for above in is_above]
    else:
        is_above = [False] * len(widths)
        ems = [share * _room(widths) or 7.5 for share in _shares(widths)]
    for row in [table.headings, *table.rows]:
        above = "; ".join(compress(row, is_above))
        beside = [
            wrapped(cell, room) if width > _SHORT_CELL and room else 1
            for cell, room, width in zip(row, ems, widths, strict=True)
        ]
        lines += wrapped(above, _PAGE_EMS) + max(beside) + 0.3 * (1 + bool(above))
    return lines


def _table(table: ShownTable) -> str:
    widths = _widths(table)
    if _is_crowded(widths):
        types, rows = _in_two_lines(table)
    else:
        types = _column_types(widths)
        wraps = [width > _SHORT_CELL for width in widths]
        rows = [_row(cells, wraps) for cells in [table.headings, *table.rows]]
    return "\n".join(
        [
            r"\begin{table*}[tbp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.3}",
            # The caption holds every row's caveats. At full size it would crowd out the rows.
            f"\\caption{{\\footnotesize {escape(table.caption)}}}\\smallskip",
            f"\\begin{{tabular}}{{{types}}}",
            *(r"\hline", rows[0], r"\hline", *rows[1:], r"\hline"),
            r"\end{tabular}",
            "\\end{table*}\n",
        ]
    )


def _letters(text: str) -> int:
    """The printed length of a text. A letter that LaTeX lacks takes eight, as [U+4E2D]."""
    return len(text) + 7 * escape(text).count("{[}U+")


def _widths(table: ShownTable) -> list[int]:
    return [max(map(len, column)) for column in zip(table.headings, *table.rows, strict=True)]


def _taken(widths: list[int]) -> float:
    """The ems of the columns that keep their width."""
    return sum(0.47 * min(width, _SHORT_CELL) for width in widths if width <= _MIDDLING_CELL)


def _room(widths: list[int]) -> float:
    """The ems that are left for the long columns."""
    return _PAGE_EMS - _taken(widths) - _EMS_BETWEEN_COLUMNS * len(widths)


def _shares(widths: list[int]) -> list[float]:
    """Each column's share of `_room`."""
    weights = [min(width, 60) ** 0.5 if width > _MIDDLING_CELL else 0 for width in widths]
    return [weight and weight / sum(weights) for weight in weights]


def _is_crowded(widths: list[int]) -> bool:
    room = _room(widths)
    return room <= 0 or any(0 < share * room < _EMS_TO_WRAP for share in _shares(widths))


def _stand_above(widths: list[int]) -> list[bool]:
    return [place == 0 or width > _LONGEST_FIGURE for place, width in enumerate(widths)]


def _ems_for_a_figure(widths: list[int]) -> float:
    """The width of a figure that wraps, once the long cells stand above the figures."""
    beside = [w for w, above in zip(widths, _stand_above(widths), strict=True) if not above]
    short = [width for width in beside if width <= _SHORT_CELL]
    each = _room(short) / max(1, len(beside) - len(short)) - _EMS_BETWEEN_COLUMNS
    return min(max(each, 4), 7.5)


def _in_two_lines(table: ShownTable) -> tuple[str, list[str]]:
    """With no room beside the figures, a row's name and its long cells stand above them."""
    columns, widths = list(zip(table.headings, *table.rows, strict=True)), _widths(table)
    is_text, wrapped = _stand_above(widths), f"p{{{_ems_for_a_figure(widths):.1f}em}}"
    texts = [each for each, above in zip(columns, is_text, strict=True) if above]
    figures = [each for each, above in zip(columns, is_text, strict=True) if not above]
    wraps = [max(map(len, column)) > _SHORT_CELL for column in figures]
    across = f"\\multicolumn{{{len(figures)}}}{{p{{\\dimexpr\\linewidth-2\\tabcolsep\\relax}}}}"
    rows = [_row(cells, wraps) for cells in zip(*figures, strict=True)]
    for index, cells in enumerate(list(zip(*texts, strict=True))[1:], 1):
        words = "; ".join([f"\\textbf{{{escape(cells[0])}}}", *map(escape, cells[1:])])
        rows[index] = f"{across}{{\\raggedright {words}}} \\tabularnewline\n{rows[index]}"
    return "".join(wrapped if each else "l" for each in wraps), rows


def _column_types(widths: list[int]) -> str:
    """Short columns keep their width, and long ones wrap in what is left of the line."""
    room = f"\\dimexpr\\linewidth-{_taken(widths):.1f}em-{2 * len(widths)}\\tabcolsep\\relax"
    fixed = ["l" if width <= _SHORT_CELL else "p{7.5em}" for width in widths]
    return "".join(
        f"p{{{share:.3f}{room}}}" if share else otherwise
        for share, otherwise in zip(_shares(widths), fixed, strict=True)
    )


def _row(cells: Sequence[str], wraps: list[bool]) -> str:
    texts = [
        r"\raggedright " * wrap + escape(cell) for cell, wrap in zip(cells, wraps, strict=True)
    ]
    return " & ".join(texts) + r" \tabularnewline"
