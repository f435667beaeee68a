"""The record: one versioned format that is the result, the checkpoint and the certificate."""

from repaudit.record.files import load
from repaudit.record.parts import Finding, Verdict
from repaudit.record.result import FORMAT, Result

__all__ = ["FORMAT", "Finding", "Result", "Verdict", "load"]
