"""Check the statements of Arora and Zhang's *Replicable Machine Learning* on real code.

`run` is `repaudit paper`. `assert_holds` and `assert_case_holds` are for use in tests, and
`STATEMENTS[id].strategy` is the Hypothesis strategy of a statement's cases.
"""

from repaudit.paper.assertions import assert_case_holds, assert_holds
from repaudit.paper.catalogue import STATEMENTS
from repaudit.paper.statement import Statement
from repaudit.paper.suite import run

__all__ = ["STATEMENTS", "Statement", "assert_case_holds", "assert_holds", "run"]
