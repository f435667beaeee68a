"""The flags. Each is defined once, so it means the same for every command."""

from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import click
from click import option

from repaudit.record.literals import is_literal, value_of
from repaudit.record.parts import COMPARISONS, Resample

F = TypeVar("F", bound=Callable[..., Any])

if TYPE_CHECKING:
    _IntegerType = click.ParamType[int]
else:
    _IntegerType = click.ParamType  # It takes no type argument in click 8.2 and 8.3.


class _Count(_IntegerType):
    name = "integer"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            exact = Decimal(str(value))
            if exact.adjusted() < 30 and exact == exact.to_integral_value():
                return int(exact)
        except (InvalidOperation, OverflowError):
            pass
        self.fail(f"{value!r} is not a whole number. Write it as 100000, 100_000 or 1e5.")


COUNT = _Count()


class _Comparison(click.Choice):  # type: ignore[type-arg]
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if value.startswith("top:") else super().convert(value, param, ctx)


def amount(text: str) -> float | str:
    """A percentage stays text, which says that it is relative."""
    try:
        return text if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not an amount. Write it as 0.01 or 5%.") from None


def share(text: str) -> float:
    """Reports give shares as percentages, so a flag takes 2% as well as 0.02."""
    try:
        return float(f"{text[:-1]}e-2" if text.endswith("%") else text)
    except ValueError:
        raise ValueError(f"{text!r} is not a share. Write it as 0.02 or 2%.") from None


def literal(text: str) -> Any:
    """A Python literal, or else the text itself."""
    return value_of(text) if is_literal(text) else text


def values_set(pairs: tuple[str, ...]) -> dict[str, list[Any]]:
    """By name, each value that was given with --set."""
    settings: dict[str, list[Any]] = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals or not name.isidentifier():
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE. Write it as --set p=0.3.")
        settings.setdefault(name, []).append(literal(text))
    return settings


def _over(context: click.Context, _: click.Parameter, given: tuple[str, ...]) -> Any:
    over: dict[str, list[Any]] = {}
    for each in given:
        name, equals, text = (part.strip() for part in each.partition("="))
        if not equals or not name.isidentifier():
            raise click.BadParameter(f"{each!r} is not NAME=V1,V2. Write it as n=1e3,1e4,1e5.")
        if name in over:
            raise click.BadParameter(f"{name} is given twice. List all its values at once.")
        words = [word.strip() for word in text.split(",") if word.strip()]
        # Parse the text as one list first, since a value such as (8, 8) has commas of its own.
        whole = literal(f"[{text}]")
        over[name] = whole if isinstance(whole, list) else list(map(literal, words))
        if name == "n":
            over[name] = [COUNT.convert(word, None, context) for word in words]
    return over or None


def over_flag(help: str, *, required: bool = False) -> Callable[[F], F]:
    how: dict[str, Any] = {"multiple": True, "callback": _over, "required": required}
    return option("--over", metavar="NAME=V1,V2,...", help=help, **how)


def gate_flags(command: F) -> F:
    limit = option("--limit", metavar="G", type=share, help="Exit 1 if churn is above this share.")
    loss = option("--max-loss", metavar="X", type=share, help="Exit 1 if the loss is above this.")
    return limit(loss(command))


def _names(_: click.Context, __: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def _flag(
    usage: str, help: str, type: Any = None, *, keyword: str = "", **how: Any
) -> tuple[str, Callable[[Any], Any]]:
    """The keyword that the Python functions use for a flag, and a decorator that adds the flag."""
    name, _, metavar = usage.partition(" ")
    keyword = keyword or name.lstrip("-").replace("-", "_")
    return keyword, option(name, keyword, metavar=metavar or None, help=help, type=type, **how)


_SHARED = [
    _flag("-n N", "The sample size. Overrides the file's.", COUNT),
    _flag(
        "--rho R", "Claim that two runs differ with chance at most R. Overrides the file's.", float
    ),
    _flag(
        "--list L",
        "Give each run its own seed. rho is then the share of runs outside the L likeliest "
        "outputs.",
        int,
    ),
    _flag("--eps E", "A run misses if its loss is above E.", float),
    _flag("--delta D", "Claim that at most D of runs miss.", float),
    _flag(
        "--no-accuracy",
        "Leave out the file's accuracy claim.",
        keyword="accuracy",
        is_flag=True,
        callback=lambda _, __, left_out: {} if left_out else None,
    ),
    _flag(
        "--set NAME=VALUE",
        "Pass a value to each of the file's functions that has this parameter.",
        keyword="parameters",
        multiple=True,
        callback=lambda _, __, pairs: {k: values[-1] for k, values in values_set(pairs).items()},
    ),
    _flag("--confidence C", "The level of the intervals. Default 0.95.", float),
    _flag(
        "--max-pairs K",
        "Give up after K pairs of runs. Default 200/rho, or 200/delta if that is more.",
        COUNT,
    ),
    _flag(
        "--pairs K",
        "Make exactly K pairs of runs. With no claim: 1,000, or 30 and up on a table.",
        COUNT,
    ),
    _flag("--seed S", "The source of all randomness: a number or any text. Default 0."),
    _flag(
        "--compare",
        "What two runs must agree on. top:K is the first K of a ranking.",
        _Comparison(COMPARISONS),
    ),
    _flag("--probes K", "Compare two models on K rows that neither was fitted on.", COUNT),
    _flag("--tolerance T", "Count numbers as equal within T, such as 0.01 or 5%.", amount),
    _flag("--churn G", "Two runs agree if they differ on at most this share of the rows.", share),
    _flag("--metric NAME", "Measure the loss with this scikit-learn scorer."),
    _flag("--grid FILE", "Round outputs with a grid from `calibrate`."),
    _flag("--command TEXT", 'Audit a program: "Rscript fit.R {data} {seed} {out}".'),
    _flag("--data TABLE", "Draw samples from a CSV, Parquet or xlsx file."),
    _flag("--target COLUMN", "The column to predict."),
    _flag("--features A,B", "Use only these columns.", callback=_names),
    _flag("--group COLUMN", "Keep rows with the same value together. n counts groups."),
    _flag("--order COLUMN", "Fit on consecutive rows in this order; compare on later ones."),
    _flag("--weights COLUMN", "Pass this column to fit as sample_weight."),
    _flag("--holdout TABLE", "Compare models on this file's rows."),
    _flag("--encoding NAME", "The file's encoding, such as cp1250."),
    _flag("--sep SIGN", "What separates cells: a sign, tab or space."),
    _flag("--decimal MARK", "The decimal mark: a point or a comma."),
    _flag(
        "--na TEXT",
        "A cell that means a missing value. Can be repeated. --na= keeps NA in text.",
        multiple=True,
        callback=lambda _, __, marks: list(marks) or None,
    ),
    _flag("--header LINE", "The line of column names, from 1, or none."),
    _flag(
        "--resample",
        "How to draw two samples from one table. Only blocks can certify.",
        click.Choice(get_args(Resample)),
    ),
    _flag("--replace SHARE", "Let two samples differ in only this share of their rows.", share),
    _flag(
        "--show-rows",
        "Let the record hold values from the data, and show the rows that flip most.",
        is_flag=True,
    ),
    _flag("--jobs J", "Worker processes. Default: as many as pay off.", COUNT),
    _flag("--threads N", "Threads that each run may use. Default 1.", COUNT),
    _flag("--timeout SECONDS", "End a run after this long.", float),
    _flag("--time T", "Stop after about this long, such as 90s, 5m or 2h."),
    _flag("--scheduler ADDRESS", "Run the pairs on a Dask cluster."),
    _flag(
        "--dependent-rows",
        "Declare that a sample's rows are not independent draws. The result says so.",
        keyword="independent_rows",
        is_flag=True,
        callback=lambda _, __, declared: False if declared else None,
    ),
    _flag(
        "--no-replay",
        "Skip the check that fresh processes give the same outputs. The result says so.",
        keyword="replay",
        is_flag=True,
        callback=lambda _, __, skipped: not skipped,
    ),
    _flag(
        "--json FILE",
        "Save the result, for `report` and `verify`. Give - for standard output.",
        callback=lambda _, __, path: "-" if path == "/dev/stdout" else path,
    ),
    _flag("--resume", "Go on from what --json saved.", is_flag=True),
    _flag("--keep DIR", "Save the files that runs wrote, in this folder."),
    _flag("--force", "Overwrite a file even if repaudit did not write it.", is_flag=True),
]
_FLAGS = dict(_SHARED)

_TOPICS = {
    "The claim": "n rho list eps delta accuracy parameters",
    "Many distributions at once": "over every_coin counts",
    "What counts as the same output": "compare out_of tolerance churn probes grid",
    "Samples from a table": "data target features group order weights holdout resample replace "
    "metric",
    "How a table's file is written": "encoding sep decimal na header",
    "How much evidence": "confidence pairs max_pairs time timeout seed",
    "Where it runs": "command jobs threads scheduler",
    "Checks and debugging": "independent_rows replay debug_pair keep",
    "Saving the result": "json resume show_rows force",
}
TOPICS = {topic: names.split() for topic, names in _TOPICS.items()}
"""The headings of --help, each with the keywords of its flags."""


def flags(*only: str, without: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Give a command the named flags, or all of them."""

    def decorate(command: F) -> F:
        for name in reversed(only or tuple(_FLAGS)):
            if name not in without:
                command = _FLAGS[name](command)
        return command

    return decorate
