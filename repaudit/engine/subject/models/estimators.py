"""An estimator as an algorithm: a fresh copy for each run, with all its seeds taken from r."""

import copy
from collections.abc import Collection, Mapping
from typing import Any

from repaudit.engine.job import Job, RunFailure
from repaudit.engine.process import threads
from repaudit.engine.streams import Stream
from repaudit.engine.subject.learner import Learner
from repaudit.engine.subject.models import anatomy, predictions, seeds
from repaudit.errors import RepauditError

_THREADS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads", "thread_count")


def settable(estimator: Any) -> set[str]:
    """The names that `--set` may use: `step__C`, or just `C`."""
    require_estimator(estimator)
    full = {name for name, value in _settings(estimator).items() if not seeds.is_seed(name, value)}
    return full | {name.rpartition("__")[2] for name in full}


def learner(estimator: Any, job: Job, taken: Collection[str]) -> Learner:
    """`taken` are the parameters of the audit's functions, which are never read as short names."""
    own = _own_settings(estimator, job.parameters, taken)
    blank = _blank_copy(estimator, own)
    changes = _make_repeatable(blank, job.own_threads)
    seeded, of_fit = seeds.sites(blank), seeds.seeds_of_fit(blank)
    needs_y, takes_y = anatomy.needs_target(blank), anatomy.takes_target(blank)

    def fit(data: Any, r: Stream) -> Any:
        features, target = anatomy.features_and_target(data)
        if target is None and needs_y:
            message = f"{label(blank)} learns from a target, so `sample` must return `(X, y)`."
            raise RunFailure("run-error", message)
        # Copied together, so that the parts are those of the new model.
        model, sites = copy.deepcopy((blank, seeded))
        seeds.sow(sites, seeds.from_r(r))
        r.seed_globals()
        arguments = (features, target) if target is not None and takes_y else (features,)
        keywords = seeds.redrawn(of_fit, seeds.from_r(r), "fit")
        if isinstance(data, anatomy.WeightedSample):
            keywords[weight_keyword(blank)] = data.weights
        model.fit(*arguments, **keywords)
        if job.compare == "clusters":
            predictions.keep_rows(model, features)
        return model

    asked = (
        f"{name}={old}" for name, old, _ in changes if name in _THREADS and old not in (None, 1)
    )
    return Learner(
        fit=fit,
        call=job.as_called(label(blank), dict(sorted(own.items()))),
        reads_seed=bool(seeded or of_fit),
        overridden=tuple(dict.fromkeys(f"{name}={new}" for name, _, new in changes)),
        threads_asked=tuple(dict.fromkeys(asked)),
    )


def label(estimator: Any) -> str:
    """Its name in a record. Only classes are named, since a repr may hold paths and data."""
    name = type(estimator).__name__
    if anatomy.is_pipeline(estimator):
        inner = [label(step) for _, step in estimator.steps if anatomy.is_estimator(step)]
        return f"{name}[{', '.join(inner)}]"
    wrapped = getattr(estimator, "estimator", None)
    return f"{name}[{label(wrapped)}]" if anatomy.is_estimator(wrapped) else name


def weight_keyword(estimator: Any) -> str:
    if (keyword := anatomy.weight_keyword(estimator)) is None:
        raise RepauditError(
            f"--weights goes to `fit` as `sample_weight`, and {label(estimator)} takes none. "
            "Choose a model that does, or leave out --weights."
        )
    return keyword


def require_estimator(estimator: Any) -> None:
    if isinstance(estimator, type):
        name = estimator.__name__
        raise RepauditError(f"`estimator` is the class {name}. Make an instance: {name}().")
    if not anatomy.is_estimator(estimator):
        raise RepauditError(
            f"`estimator` must have `fit` and `get_params`, as scikit-learn's do, but it is "
            f"{type(estimator).__name__}. Fit any other model in `def algorithm(data, rng):`."
        )


def _settings(estimator: Any) -> dict[str, Any]:
    known: dict[str, Any] = estimator.get_params()
    for prefix, part in [("", estimator), *((f"{name}__", part) for name, part in known.items())]:
        if anatomy.comes_from(part, "catboost"):
            unset = anatomy.constructor_defaults(part)
            known = {prefix + name: value for name, value in unset.items()} | known
    return known


def _own_settings(
    estimator: Any, settings: Mapping[str, Any], taken: Collection[str]
) -> dict[str, Any]:
    known = _settings(estimator)
    own: dict[str, Any] = {}
    for name, value in settings.items():
        longer = [] if name in taken else [full for full in known if full.endswith(f"__{name}")]
        matches = [name] if name in known else longer
        if len(matches) > 1:
            raise RepauditError(f"`{name}` could mean {' or '.join(matches)}. Set one by name.")
        own |= dict.fromkeys(matches, value)
    return own


def _blank_copy(estimator: Any, settings: Mapping[str, Any]) -> Any:
    """An unfitted copy with the settings applied, which shares nothing with the user's."""
    try:
        from sklearn.base import clone
    except ImportError:
        raise RepauditError(
            "Auditing an estimator needs scikit-learn: pip install scikit-learn."
        ) from None
    try:
        blank = copy.deepcopy(clone(estimator))
        if settings:
            blank.set_params(**clone(dict(settings), safe=False))
    except Exception as error:
        raise RepauditError(
            f"{label(estimator)} cannot be cloned and set up for a run: {error}\n"
            "Fix that, or build and fit it in `def algorithm(data, rng):`."
        ) from None
    if _learns_nothing(blank):
        raise RepauditError(
            f"{label(blank)} is frozen: it learns nothing from a sample, so all runs would "
            "agree. Audit the estimator that was trained, without FrozenEstimator."
        )
    return blank


def _make_repeatable(blank: Any, own_threads: bool) -> list[tuple[str, Any, Any]]:
    """Change what would keep runs from repeating. Returns each name, old value and new value."""
    changed = []
    for _, part in list(anatomy.parts(blank)):
        if hasattr(part, "get_params") and not anatomy.is_frozen(part):
            old, wanted = part.get_params(deep=False), _for_repeatable_runs(part)
            kept = _THREADS if own_threads else ()
            new = {k: value for k, value in wanted.items() if old.get(k) != value and k not in kept}
            seeds.assign(part, new)
            changed += [(name, old.get(name), value) for name, value in new.items()]
    return changed


def _learns_nothing(estimator: Any) -> bool:
    if anatomy.is_pipeline(estimator):
        active = [step for _, step in estimator.steps if anatomy.is_estimator(step)]
        return bool(active) and all(map(_learns_nothing, active))
    return anatomy.is_frozen(estimator)


def _for_repeatable_runs(part: Any) -> dict[str, Any]:
    """The settings to override: threads, which change last bits, and caches, which link runs."""
    params = part.get_params(deep=False)
    prefit = params.get("prefit") is True or str(params.get("cv")) == "prefit"
    if prefit and not any(anatomy.is_frozen(inner) for _, inner in anatomy.parts(part)):
        raise RepauditError(
            f"{label(part)} expects a model that is already fitted, but each run starts from an "
            "unfitted copy. Let it fit that model, or wrap that in sklearn's FrozenEstimator."
        )
    is_booster = anatomy.comes_from(part, "lightgbm", "xgboost")
    changes: dict[str, Any] = {
        name: threads.allowed()
        for name in _THREADS
        if name in params and (is_booster or params[name] is not None)
    }
    may_cache = anatomy.is_pipeline(part) or anatomy.library(part) == "sklearn"
    if may_cache and params.get("memory") is not None:
        changes["memory"] = None
    if anatomy.comes_from(part, "catboost"):
        changes |= {"thread_count": 1, "save_snapshot": False}
        if "train_dir" not in params:  # Or it logs every run to one folder, `catboost_info`.
            changes["allow_writing_files"] = params.get("allow_writing_files", False)
    has_layout = params.get("force_row_wise") or params.get("force_col_wise")
    if anatomy.comes_from(part, "lightgbm") and not has_layout:
        changes["force_col_wise"] = True  # Otherwise it picks whichever its stopwatch prefers.
    return changes
