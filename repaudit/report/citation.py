"""The BibTeX entry that cites repaudit. A test holds CITATION.cff to the same words."""

import re
from collections.abc import Sequence

from repaudit.report.document import Document
from repaudit.version import __version__

_ENTRY = """@misc{%s,
  author = {{The repaudit project}},
  title = {{repaudit}: Audit claims of replicability in learning algorithms},
  howpublished = {Software, version %s},
}
"""


def as_bibtex(documents: Sequence[Document]) -> str:
    """An entry for each release that wrote a record, or with no record for this release."""
    # A record may hold any text as its version, and BibTeX has no way to escape a brace.
    named = (re.sub(r"[^A-Za-z0-9.+!-]", "-", each.version) for each in documents)
    versions = list(dict.fromkeys(named)) or [__version__]
    keys = [f"repaudit-{each}" for each in versions] if len(versions) > 1 else ["repaudit"]
    return "\n".join(_ENTRY % each for each in zip(keys, versions, strict=True))
