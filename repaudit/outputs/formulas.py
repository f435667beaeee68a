"""sympy expressions, by their structure. What sympy has worked out about them does not count."""

import sys
from fractions import Fraction
from typing import Any

import numpy as np

from repaudit import private_api
from repaudit.outputs import snapshot
from repaudit.outputs.libraries import is_instance
from repaudit.outputs.objects import Parts, class_name, with_additions
from repaudit.outputs.snapshot import Captured

_LARGEST_EXPONENT = 300_000  # Binary, so a Float is expanded to at most about 90,000 digits.


def formula_value(value: Any, dummies: dict[int, int]) -> Captured | Parts | None:
    """A simpler form of a sympy value, or None for any other value.

    sympy gives each Dummy a new index. `dummies` numbers those of one output as they are met.
    """
    if is_instance(value, "sympy.core.function", "UndefinedFunction"):
        assumptions = private_api.sympy_assumptions(value)
        return Parts("Function", [(".name", value.name), (".assumptions", assumptions)])
    if not is_instance(value, "sympy", "Basic", "MatrixBase", "NDimArray"):
        return None
    sympy = sys.modules["sympy"]
    if isinstance(value, sympy.core.function.AppliedUndef):
        return Parts("Function", [(".func", value.func), *_numbered(".args", value.args)])
    restated = _number(value, sympy) or _structure(value, sympy, dummies)
    if type(value).__module__.partition(".")[0] == "sympy":
        return restated
    return with_additions(value, restated, "sympy", private_api.SYMPY_ATTRIBUTES)


def _number(value: Any, sympy: Any) -> Captured | None:
    if (
        isinstance(value, sympy.Float)
        and abs(private_api.sympy_exponent(value)) < _LARGEST_EXPONENT
    ):
        value = sympy.Rational(value)  # exactly
    if isinstance(value, sympy.Rational):
        return snapshot.rational(Fraction(int(value.p), int(value.q)))
    if any(value is special for special in (sympy.oo, -sympy.oo, sympy.nan)):
        return snapshot.real(float(value))
    return snapshot.boolean(value) if value is sympy.true or value is sympy.false else None


def _structure(value: Any, sympy: Any, dummies: dict[int, int]) -> Parts:
    label = class_name(type(value))
    if isinstance(value, sympy.MatrixBase | sympy.NDimArray):
        entries = np.array(value.tolist(), dtype=object).reshape(tuple(map(int, value.shape)))
        kind = "Matrix" if isinstance(value, sympy.MatrixBase) else "Array"
        return Parts(f"sympy {kind}", [("", entries)])
    if type(value) in (sympy.Symbol, sympy.Dummy):
        fields = [(".name", value.name), (".assumptions0", value.assumptions0)]
        if value.is_Dummy:
            fields.append((".dummy_index", dummies.setdefault(value.dummy_index, len(dummies))))
        return Parts(label, fields, exact=(".dummy_index",))
    if isinstance(value, sympy.Poly):
        fields = [(".gens", value.gens), (".domain", str(value.domain))]
        return Parts(label, [*fields, (".as_dict()", value.as_dict())])
    if isinstance(value, sympy.Add):
        # sympy orders terms by their coefficients first, so a last bit could swap two of them.
        terms = sorted(value.args, key=lambda term: term.as_coeff_Mul()[1].sort_key())
        return Parts(label, _numbered(".terms", terms))
    return Parts(label, _numbered(".args", private_api.sympy_identity(value)))


def _numbered(step: str, parts: Any) -> list[tuple[str, Any]]:
    return [(f"{step}[{position}]", part) for position, part in enumerate(parts)]
