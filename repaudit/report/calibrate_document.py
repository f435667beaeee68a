"""The document of a calibration: that of its audit, with the price."""

import shlex
from dataclasses import replace

from repaudit.record.files import name_of
from repaudit.record.result import Result
from repaudit.report import calibrate_phrases as said
from repaudit.report import check_document, phrases
from repaudit.report.document import Document


def document(result: Result) -> Document:
    section, audit = result.calibration, check_document.document(result)
    assert section is not None
    price, own_grid = section.price, section.grid is not None
    plain_loss = phrases.loss(result)
    rest = [text for text in audit.paragraphs if not plain_loss or text != _sentence(plain_loss)]
    ours = [said.losses(result), said.price(result), said.pilot(result)]
    losses = {"Loss": result.loss, "Unrounded": result.loss_unrounded}
    figures = {
        "loss_unrounded": result.loss_unrounded,
        "price": price.loss if price else None,
        "distance": price.distance if price else None,
        "halved_at": price.halved_at if price else None,
    }
    # The record holds its grid, so it can stand in for the grid's file.
    commands = {
        what: command.replace(" --grid grid.json", "" if " verify " in command else _flag(result))
        for what, command in audit.commands.items()
    }
    return replace(
        audit,
        caveats=[*audit.caveats, *filter(None, [said.guarantee(result)])],
        paragraphs=[*(_sentence(text) for text in ours if text), *rest],
        rows=[audit.rows[0] | {k: "none" if v is None else f"{v:.4g}" for k, v in losses.items()}],
        data=[audit.data[0] | figures],
        commands=commands if own_grid else dict(list(commands.items())[:1]),
        facts=audit.facts | _grid_facts(result),
    )


def _flag(result: Result) -> str:
    return f" --grid {shlex.quote(name_of(result))}"


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].removesuffix('.')}."


def _grid_facts(result: Result) -> dict[str, str]:
    grid = result.audited and result.audited.grid
    return {"Checksum of the grid": grid} if grid else {}
