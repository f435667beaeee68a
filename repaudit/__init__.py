"""Audit claims of replicability: P[A(S; r) != A(S'; r)] <= rho."""

__version__ = "0.1.0"
