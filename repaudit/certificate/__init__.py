"""Checking a record without trusting its author.

Each kind of record has a module of its name here, with three functions:

    problems(record)            each way in which the record contradicts itself, in words
    replay(record, rerun)       runs it again, and raises Discrepancy unless it comes out the same
    fresh(record, rerun, seed)  tests the same claim on a new seed, and returns the new record
"""

from repaudit.certificate.verification import Verification
from repaudit.certificate.verifying import verify

__all__ = ["Verification", "verify"]
