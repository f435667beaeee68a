"""The answer for a value that cannot be judged."""


class Uncomparable(Exception):
    """Part of an output cannot be compared. `reason` completes a sentence that begins at `path`."""

    def __init__(self, reason: str, path: str = "output", fitted_model: bool = False) -> None:
        super().__init__(reason, path, fitted_model)
        self.reason = reason
        self.path = path
        self.fitted_model = fitted_model

    def __str__(self) -> str:
        return f"{self.path} {self.reason}."

    def inside(self, step: str) -> "Uncomparable":
        """The same refusal, as seen from the container that reaches the value by `step`."""
        path = "output" + step + self.path.removeprefix("output")
        return Uncomparable(self.reason, path, self.fitted_model)
