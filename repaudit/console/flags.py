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


# Each flag is listed under the keyword that the Python functions use for it.
_FLAGS: dict[str, Callable[[Any], Any]] = {
    "n": option("-n", "n", metavar="N", type=COUNT, help="The sample size. Overrides the file's."),
    "rho": option(
        "--rho",
        metavar="R",
        type=float,
        help="Claim that two runs differ with chance at most R. Overrides the file's.",
    ),
    "list": option(
        "--list",
        metavar="L",
        type=int,
        help="Give each run its own seed. rho is then the share of runs outside the L likeliest "
        "outputs.",
    ),
    "eps": option("--eps", metavar="E", type=float, help="A run misses if its loss is above E."),
    "delta": option("--delta", metavar="D", type=float, help="Claim that at most D of runs miss."),
    "accuracy": option(
        "--no-accuracy",
        "accuracy",
        is_flag=True,
        callback=lambda _, __, left_out: {} if left_out else None,
        help="Leave out the file's accuracy claim.",
    ),
    "parameters": option(
        "--set",
        "parameters",
        metavar="NAME=VALUE",
        multiple=True,
        callback=lambda _, __, pairs: {k: values[-1] for k, values in values_set(pairs).items()},
        help="Pass a value to each of the file's functions that has this parameter.",
    ),
    "confidence": option(
        "--confidence", metavar="C", type=float, help="The level of the intervals. Default 0.95."
    ),
    "max_pairs": option(
        "--max-pairs",
        metavar="K",
        type=COUNT,
        help="Give up after K pairs of runs. Default 200/rho, or 200/delta if that is more.",
    ),
    "pairs": option(
        "--pairs",
        metavar="K",
        type=COUNT,
        help="Make exactly K pairs of runs. With no claim: 1,000, or 30 and up on a table.",
    ),
    "seed": option(
        "--seed", metavar="S", help="The source of all randomness: a number or any text. Default 0."
    ),
    "compare": option(
        "--compare",
        type=_Comparison(COMPARISONS),
        help="What two runs must agree on. top:K is the first K of a ranking.",
    ),
    "probes": option(
        "--probes",
        metavar="K",
        type=COUNT,
        help="Compare two models on K rows that neither was fitted on.",
    ),
    "tolerance": option(
        "--tolerance",
        metavar="T",
        type=amount,
        help="Count numbers as equal within T, such as 0.01 or 5%.",
    ),
    "churn": option(
        "--churn",
        metavar="G",
        type=share,
        help="Two runs agree if they differ on at most this share of the rows.",
    ),
    "metric": option(
        "--metric", metavar="NAME", help="Measure the loss with this scikit-learn scorer."
    ),
    "grid": option("--grid", metavar="FILE", help="Round outputs with a grid from `calibrate`."),
    "command": option(
        "--command", metavar="TEXT", help='Audit a program: "Rscript fit.R {data} {seed} {out}".'
    ),
    "data": option(
        "--data", metavar="TABLE", help="Draw samples from a CSV, Parquet or xlsx file."
    ),
    "target": option("--target", metavar="COLUMN", help="The column to predict."),
    "features": option(
        "--features", metavar="A,B", callback=_names, help="Use only these columns."
    ),
    "group": option(
        "--group", metavar="COLUMN", help="Keep rows with the same value together. n counts groups."
    ),
    "order": option(
        "--order",
        metavar="COLUMN",
        help="Fit on consecutive rows in this order; compare on later ones.",
    ),
    "weights": option(
        "--weights", metavar="COLUMN", help="Pass this column to fit as sample_weight."
    ),
    "holdout": option("--holdout", metavar="TABLE", help="Compare models on this file's rows."),
    "encoding": option("--encoding", metavar="NAME", help="The file's encoding, such as cp1250."),
    "sep": option("--sep", metavar="SIGN", help="What separates cells: a sign, tab or space."),
    "decimal": option("--decimal", metavar="MARK", help="The decimal mark: a point or a comma."),
    "na": option(
        "--na",
        metavar="TEXT",
        multiple=True,
        callback=lambda _, __, marks: list(marks) or None,
        help="A cell that means a missing value. Can be repeated. --na= keeps NA in text.",
    ),
    "header": option("--header", metavar="LINE", help="The line of column names, from 1, or none."),
    "resample": option(
        "--resample",
        type=click.Choice(get_args(Resample)),
        help="How to draw two samples from one table. Only blocks can certify.",
    ),
    "replace": option(
        "--replace",
        metavar="SHARE",
        type=share,
        help="Let two samples differ in only this share of their rows.",
    ),
    "show_rows": option(
        "--show-rows",
        is_flag=True,
        help="Let the record hold values from the data, and show the rows that flip most.",
    ),
    "jobs": option(
        "--jobs", metavar="J", type=COUNT, help="Worker processes. Default: as many as pay off."
    ),
    "threads": option(
        "--threads", metavar="N", type=COUNT, help="Threads that each run may use. Default 1."
    ),
    "timeout": option(
        "--timeout", metavar="SECONDS", type=float, help="End a run after this long."
    ),
    "time": option(
        "--time", metavar="T", help="Stop after about this long, such as 90s, 5m or 2h."
    ),
    "scheduler": option("--scheduler", metavar="ADDRESS", help="Run the pairs on a Dask cluster."),
    "independent_rows": option(
        "--dependent-rows",
        "independent_rows",
        is_flag=True,
        callback=lambda _, __, declared: False if declared else None,
        help="Declare that a sample's rows are not independent draws. The result says so.",
    ),
    "replay": option(
        "--no-replay",
        "replay",
        is_flag=True,
        callback=lambda _, __, skipped: not skipped,
        help="Skip the check that fresh processes give the same outputs. The result says so.",
    ),
    "json": option(
        "--json",
        metavar="FILE",
        callback=lambda _, __, path: "-" if path == "/dev/stdout" else path,
        help="Save the result, for `report` and `verify`. Give - for standard output.",
    ),
    "resume": option("--resume", is_flag=True, help="Go on from what --json saved."),
    "keep": option("--keep", metavar="DIR", help="Save the files that runs wrote, in this folder."),
    "force": option(
        "--force", is_flag=True, help="Overwrite a file even if repaudit did not write it."
    ),
}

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
