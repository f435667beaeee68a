"""Renderings of a record. They format what it holds, and decide nothing."""
