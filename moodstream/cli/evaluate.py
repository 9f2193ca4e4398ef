"""`moodstream evaluate`"""

import asyncio
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moodstream.cli.input_file import (
    ColumnsOption,
    EncodingOption,
    FormatOption,
    InputFile,
    RecordsOption,
    SheetOption,
)
from moodstream.cli.options import with_settings
from moodstream.cli.terminal import counter, print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.files.entries import Entry
from moodstream.feeds.files.replacing import replacing
from moodstream.feeds.posts import to_json
from moodstream.models.post.spec import HEADS
from moodstream.records.results import Failure, Result
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.in_order import listed, score_in_order
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.settings import ScoringSettings

if TYPE_CHECKING:
    from moodstream.cli.labelled import LabelledFile

FIGURES_VERSION = 1


@with_settings(ScoringSettings, omit=["max_record_bytes", "post_model", "terms"])
def evaluate(
    file: Annotated[str, typer.Argument(help="Labelled posts, in any file that `score` reads.")],
    settings: ScoringSettings,
    models: Annotated[
        list[str] | None,
        typer.Option("--post-model", help="shipped, a model folder or a hub name. Repeatable."),
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option("--label", metavar="LABEL=CLASS", help="Such as 0=negative. Repeatable."),
    ] = None,
    mistakes: Annotated[int, typer.Option(min=0, help="How many of the worst to list.")] = 10,
    output: Annotated[Path | None, typer.Option(help="A .json file for the figures.")] = None,
    form: FormatOption = None,
    columns: ColumnsOption = None,
    records: RecordsOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
) -> None:
    """Score labelled posts with each model, and print the figures side by side.

    Exit status: 0 if all were scored, 1 if some were rejected, 2 on wrong usage.
    """
    if not all("=" in label for label in labels or ()):
        raise StartupError("--label takes LABEL=CLASS, such as 0=negative")
    source = InputFile(file, settings, form, columns, records, encoding, sheet)
    if output and (output.suffix.lower() != ".json" or not output.parent.is_dir()):
        raise StartupError("--output must be a .json file in a folder that exists")
    if output and source.is_the_file(output):
        raise StartupError("--output would overwrite the input")
    # Imported here, so that other commands start without Matplotlib.
    from moodstream.cli.labelled import LabelledFile
    from moodstream.cli.scorecards import show
    from moodstream.train.scorecard import card_of

    given = LabelledFile(source, settings, dict(label.rsplit("=", 1) for label in labels or ()))
    models = list(dict.fromkeys(models or [settings.post_model]))
    each = (settings.model_copy(update={"post_model": model, "terms": ""}) for model in models)
    cases = given.cases([asyncio.run(_outputs(given, source.folder, found)) for found in each])
    for what, count in (left_out := +given.left_out).items():
        print_stderr(f"Left out: {what}: {count:,}")
    if not cases:
        raise StartupError("no label is left to compare with")
    cards = {head: card_of(cases[head], models, mistakes) for head in HEADS if head in cases}
    if output:
        figures = {"version": FIGURES_VERSION, "models": models, "left_out": dict(left_out)}
        with replacing(output) as written:
            written.write(to_json(figures | cards))
    show(cards)
    raise typer.Exit(1 if "rejected posts" in left_out else 0)


async def _outputs(
    given: "LabelledFile", folder: Path, settings: ScoringSettings
) -> list[Result | Failure]:
    entries = listed(Entry(found.row, to_json(found.post)) for found in given.posts)
    outputs = []
    async with Scorer(settings, MediaReader(settings, folder, confined=False)) as scorer:
        given.check_classes(settings.post_model, (await scorer.post_model.started()).labels)
        async with aclosing(score_in_order(scorer, settings, entries)) as outcomes:
            with counter(settings.post_model) as progress:
                async for scored in outcomes:
                    assert scored.output is not None
                    outputs.append(scored.output)
                    progress.update()
    return outputs
