"""In a module of its own, so that any layer can read it without importing the commands."""

__version__ = "0.2.0"
