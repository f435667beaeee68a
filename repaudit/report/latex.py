"""A sentence and a table for a paper. The file compiles alone, and can be `\\input` as it is."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from repaudit.report.document import Document, one_line
from repaudit.report.mathematics import STAND_INS, Formula
from repaudit.report.tables import (
    Entry,
    ShownTable,
    columns_that_fit,
    ems,
    entries_by_table,
    table_of,
)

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
_LONG_WORD, _LONG_NUMBER = 12, 16  # In letters. A longer one may be broken.
_NUMBER = re.compile(r"\d+([.,]\d+)+")
# In ems and lines of a table's 8pt type. The narrowest usual column, ACL's, is 7.7 cm wide,
# and the article class, which has the smallest usual page, holds 57 such lines.
_COLUMN, _BETWEEN_COLUMNS, _PAGE_LINES = 27.3, 0.6, 52
_END = " \\tabularnewline\n"
_TABLE = r"""\begin{table}[tbp]
\caption{%(caption)s}
\smallskip\centering
\begin{minipage}{\ifdim\linewidth>4in 4in\else\linewidth\fi}
\fontsize{8}{9.5}\selectfont\setlength{\tabcolsep}{2.4pt}\renewcommand{\arraystretch}{1.15}
\begin{tabular*}{\linewidth}{@{\extracolsep{\fill}}%(types)s@{}}
\hline
%(headings)s\hline
%(rows)s\hline
\end{tabular*}\par\smallskip
\sloppy %(notes)s
\end{minipage}
\end{table}
"""
_WAITING_TABLES = 16  # LaTeX before 2015 gives up when 18 floats wait for a page.


def as_latex(documents: Sequence[Document]) -> str:
    parts = [_OPENING, *map(_paragraph, documents)]
    for number, table in enumerate(_tables_that_fit(documents), 1):
        parts.append(table + "\\clearpage\n" * (number % _WAITING_TABLES == 0))
    return "\n".join([*parts, "\\repauditend\n"])


def escape(text: str) -> str:
    """Text that prints as it reads, in plain ASCII, whatever the engine and the font encoding."""
    words = unicodedata.normalize("NFC", one_line(text)).split()
    escaped = " ".join(map(_word, words)).replace("'{}s ", "'s ")
    escaped = re.sub(r"-(?=-)|,(?=,)", r"\g<0>{}", escaped)  # These would be ligatures.
    escaped = re.sub(r"(^| |\{\[\})-(?=\d)", r"\1$-$", escaped)  # A line may break at a hyphen.
    return escaped.replace(r"$\rho$ $\le$ ", r"$\rho \le {}$").replace(" = ", "~=~")


def _word(word: str) -> str:
    """A long name may break after punctuation, and anywhere if it has none, but not in a number."""
    if word.isascii() and word.strip("(),.:;").isalpha() and len(word) < 2 * _LONG_WORD:
        return word
    numbers = [found.span() for found in _NUMBER.finditer(word)]
    whole = {k for start, end in numbers if end - start <= _LONG_NUMBER for k in range(start, end)}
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
    parts = enumerate(re.split(r"(?<=\w)\^(-?\d+\.\d\d)\b", document.sentence))  # A power law.
    text = "".join(f"$^{{{part}}}$" if k % 2 else _spaced(part) for k, part in parts)
    return f"\\begin{{sloppypar}}\n{text}\n\\end{{sloppypar}}\n"


def _spaced(text: str) -> str:
    """Escaped, with the spaces at its ends."""
    return " " * text.startswith(" ") + escape(text) + " " * text.endswith(" ")


def _tables_that_fit(documents: Sequence[Document]) -> Iterator[str]:
    """Without a package a table cannot cross pages, so a long one becomes several."""
    for entries in entries_by_table(documents):
        page: list[Entry] = []
        for each in entries:
            if page and _table([*page, each])[1] > _PAGE_LINES:
                yield _table(page)[0]
                page = []
            page.append(each)
        yield _table(page)[0]


def _table(entries: list[Entry]) -> tuple[str, float]:
    """Its source, and its height in lines, erring on the high side."""
    table = table_of(entries, alone=True)
    columns, kept = _columns(table)
    grid = list(zip(*(columns[k] for k in kept), strict=True))
    headings, *rows = (" & ".join(map(_stacked, cells)) + _END for cells in grid)
    height = 1.15 * sum(max(map(len, cells)) for cells in grid) + 4
    height += _lines(table.notes) + 2.3 * _lines(table.caption)  # The caption may be in 12pt.
    if 0 not in kept:  # Each name has a line above its row.
        headings = _across(f"\\itshape {escape(table.headings[0])}") + headings
    for place, row in enumerate(table.rows):
        name, more = row[0] * (0 not in kept), table.left_over(row, kept)
        above = name and _across(f"\\itshape {escape(name)}")
        has_formula = any(isinstance(cell, Formula) for cell in more)  # It gets its own line.
        words = (r"\\" if has_formula else "; ").join(map(_cell, more))
        below = words and _across(f"\\leftskip1em\\relax {words}")
        rows[place] = above + rows[place] + below + r"\noalign{\vskip2pt}" * bool(name or more)
        height += 1.15 * (_lines(name) + _lines("; ".join(more))) + 0.2 + has_formula / 2
    source = _TABLE % {
        "caption": f"\\sloppy {escape(table.caption or 'Replicability audits.')}",
        "types": "l" * len(kept),
        "headings": headings,
        "rows": "".join(rows),
        "notes": escape(table.notes),
    }
    return source, height


def _across(source: str) -> str:
    """A row as wide as the table, which takes no room from its columns."""
    return f"\\rlap{{\\parbox[t]{{\\linewidth}}{{\\raggedright{source}\\strut}}}}{_END}"


def _columns(table: ShownTable) -> tuple[list[list[list[str]]], list[int]]:
    """The lines of each column's cells, and which columns fit. Tight, an interval goes below."""
    whole = [[[cell] for cell in column] for column in table.columns()]
    tight = [_narrowed(*column) for column in table.columns()]
    fitting = []
    for columns in (whole, tight):
        widths = [max(_ems(line) for cell in column for line in cell) for column in columns]
        gapped = [width + _BETWEEN_COLUMNS for width in widths]
        fitting.append((columns, columns_that_fit(gapped, _COLUMN + _BETWEEN_COLUMNS)))
    return max(fitting, key=lambda each: len(each[1]))


def _narrowed(heading: str, *cells: str) -> list[list[str]]:
    split = [re.split(r"(?<=[\d%\]]) (?=\[[-+\d]|at \d)", cell) for cell in cells]
    split = [lines if len(lines) > 1 else [cell] for lines, cell in zip(split, cells, strict=True)]
    longest_word = min(_LONG_WORD, max(map(len, heading.split()), default=0))
    letters = max(6, longest_word, *(len(line) for lines in split for line in lines))
    return [textwrap.wrap(heading, letters) or [""], *split]


def _stacked(lines: list[str]) -> str:
    text = r"\\".join(map(_cell, lines))
    return (
        text if len(lines) == 1 else f"\\begin{{tabular}}[t]{{@{{}}l@{{}}}}{text}\\end{{tabular}}"
    )


def _cell(text: str) -> str:
    if not isinstance(text, Formula):
        return escape(text)
    parts = enumerate(text.latex.split("$"))
    words = (f"${part}$" if k % 2 else _spaced(part) for k, part in parts)
    stand_ins = (
        f"\\providecommand{{\\{name}}}{{\\{plain}}}"
        for name, plain in STAND_INS.items()
        if f"\\{name}" in text.latex
    )
    return f"{{{''.join([*stand_ins, *words])}}}"


def _ems(text: str) -> float:
    """A letter that LaTeX lacks is printed as [U+4E2D]."""
    return ems(text) + (0 if text.isascii() else 4.2 * escape(text).count("{[}U+"))


def _lines(text: str) -> int:
    return math.ceil(_ems(text) / (_COLUMN - 3))  # Ragged lines end about three ems short.
