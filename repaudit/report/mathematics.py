"""The LaTeX that a statement may hold: text, with mathematics between dollar signs.

A record may come from a stranger, and LaTeX can read files and redefine the paper around it. So
only commands that print a sign get through.
"""

import re
from itertools import accumulate

STAND_INS = {"mathbb": "mathbf", "operatorname": "mathrm", "text": "mbox"}
"""Commands of the AMS packages, each with what a paper without them prints instead."""
_COMMANDS = r"""
    alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi
    rho varrho sigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi
    Psi Omega ell infty partial nabla emptyset forall exists neg top perp prime star ast dagger
    le leq ge geq ne neq ll gg sim simeq approx equiv propto prec preceq succ succeq in notin subset
    subseteq supset supseteq mid parallel not to mapsto gets rightarrow leftarrow Rightarrow iff
    pm mp cdot times div circ cap cup setminus wedge vee land lor oplus otimes odot bmod pmod colon
    sum prod int bigcup bigcap Pr exp ln log lg max min sup inf lim limsup liminf arg det dim deg
    sin cos tan sinh cosh tanh frac sqrt choose hat widehat tilde widetilde bar overline vec dot
    left right big Big bigl bigr Bigl Bigr langle rangle lceil rceil lfloor rfloor vert Vert
    mathrm mathbf mathcal mathit mathsf mathtt mbox dots ldots cdots quad qquad , ; : ! | { } %
"""
_ALLOWED = {*_COMMANDS.split(), *STAND_INS, " "}
_COMMAND = re.compile(r"\\([A-Za-z]+|.?)", re.DOTALL)


class Formula(str):
    """A cell of a table that LaTeX sets from `latex`, and every other format as the text."""

    latex: str


def formula(text: str, latex: str) -> str:
    if not latex or fault_in(latex):
        return text
    cell = Formula(text)
    cell.latex = latex
    return cell


def fault_in(latex: str) -> str | None:
    """Why this may not go into a LaTeX file, as the end of a sentence."""
    if latex.count("$") % 2 or "$$" in latex:
        return "must have each formula between two single dollar signs"
    for part in latex.split("$")[1::2]:
        if unknown := [name for name in _COMMAND.findall(part) if name not in _ALLOWED]:
            return f"has \\{unknown[0]}, which is none of LaTeX's standard signs. Spell macros out"
        rest = _COMMAND.sub(" ", part)
        # With ^^ TeX reads a character by its code, and so any command.
        if found := re.search(r"\^\^|[%#&]|[^ -~]", rest):
            return f"has {found[0]!r} in a formula. Write it with LaTeX's standard signs"
        depths = [0, *accumulate((char == "{") - (char == "}") for char in rest)]
        if min(depths) < 0 or depths[-1]:
            return f"has braces that do not match in ${part}$"
    return None
