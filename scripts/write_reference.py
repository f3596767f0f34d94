"""Write the manual's reference pages from the declarations in `core/parameters`."""

import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from celltrail.core.parameters import JOBS, ROLES, Job, Kind, Layer, Parameter, summaries
from celltrail.core.parameters.layers import TRIPS_BY_PERIOD

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
NOTE = "<!-- `make reference` writes this page from core/parameters. Edit the declarations. -->"
SHARED_FROM = 4  # jobs that have an advanced option, for it to be described only once

TAKES = {
    Kind.TABLE: "file",
    Kind.LINES: "file",
    Kind.MODEL: "model",
    Kind.MATCHER: "model or `search`",
    Kind.COVERAGE: "`auto`, `none` or file",
    Kind.OUTPUT_FILE: "file",
    Kind.OUTPUT_MODEL: "file",
    Kind.OUTPUT_PAGE: "file",
    Kind.OUTPUT_FOLDER: "folder",
    Kind.TEXTS: "ids",
    Kind.COLUMNS: "`role=column`",
    Kind.CRS: "CRS",
    Kind.EXTENT: "`west,south,east,north`",
    Kind.FLAG: "",
}
ENTRY = re.compile(r"^(?:    # (.*)\n)?    (\w+): [^#\n]*(?:# (.*))?$", re.MULTILINE)


def pages() -> dict[str, str]:
    """Return each page's text, by the name of its file."""
    made = {"jobs": jobs(), "layers": layers(), "summaries": reports(), "roles": roles()}
    return {f"{name}.md": "\n\n".join([NOTE, *parts]) + "\n" for name, parts in made.items()}


def jobs() -> Iterator[str]:
    """Yield the paragraphs on the jobs and their options."""
    uses = Counter(parameter for job in JOBS.values() for parameter in job.parameters)
    shared = [own for own, count in uses.items() if own.advanced and count >= SHARED_FROM]
    yield "# Jobs and options"
    yield (
        "Each job is a subcommand, a Python function and a Processing algorithm.\n"
        "`--stay-span 15` on the command line is `stay_span=15` in the other two, and\n"
        "**Shortest stay** in QGIS. A *file* is any of the [input formats](inputs.md#formats)."
    )
    yield table(("Job", "What it does"), ((link(job.name), job.help) for job in JOBS.values()))
    for job in JOBS.values():
        yield f"## `{job.name}`"
        written = f"[Layers](layers.md#layers-of-{job.name}). " * bool(job.layers)
        yield f"{job.help}\n{written}[Summary](summaries.md#{job.name})."
        if own := [parameter for parameter in job.parameters if parameter not in shared]:
            yield options(own)
        if names := [flag(parameter) for parameter in job.parameters if parameter in shared]:
            yield f"It also takes these [shared options](#shared-options): {', '.join(names)}."
    yield "## Shared options"
    yield options(shared)


def options(parameters: Iterable[Parameter]) -> str:
    """Return a table of options."""
    rows = ((flag(own), own.label, takes(own), default(own), own.help) for own in parameters)
    return table(("Option", "In QGIS", "Takes", "Default", "Meaning"), rows)


def flag(parameter: Parameter) -> str:
    """Return an option's name on the command line."""
    name = parameter.name
    return code(name.upper() if parameter.positional else f"--{name.replace('_', '-')}")


def takes(parameter: Parameter) -> str:
    """Say what values an option takes."""
    if parameter.limits:
        low, high = (f"{end:,f}".rstrip("0").rstrip(".") for end in parameter.limits)
        return f"{low} to {high} {parameter.unit}".strip()
    if parameter.choices:
        listed = re.sub(r"`h00`, .*`h23`", "`h00` to `h23`", code(", ".join(parameter.choices)))
        return f"any of {listed}" if parameter.kind is Kind.CHOICES else listed
    if parameter.kind is Kind.TEXT and re.search(r"^\S*[,:=-]", parameter.hint):
        return f"`{parameter.hint}`"  # the hint is an example, and not a remark
    return TAKES.get(parameter.kind, "text") + " or folder" * parameter.takes_folder


def default(parameter: Parameter) -> str:
    """Say what applies if an option is not given."""
    value = parameter.default
    if parameter.required:
        return "required"
    if value is None or parameter.kind is Kind.FLAG:
        return ""
    return f"`{value}`" if isinstance(value, str) else f"{value:g}"


def layers() -> Iterator[str]:
    """Yield the paragraphs on the layers. One that several jobs write is described once."""
    yield "# Layers and columns"
    yield (
        "Geometry is WGS 84, times are UTC to the millisecond, and ids are text. A run writes\n"
        "only the layers and columns that its inputs and options call for. Exact flows have one\n"
        "more column in every layer, `privacy`, which says that they are personal data."
    )
    writers = [job for job in JOBS.values() if job.layers]
    yield "Layers of " + ", ".join(link(job.name, f"layers-of-{job.name}") for job in writers) + "."
    described: dict[tuple[str, ...], Job] = {}
    for job in writers:
        yield f"## Layers of `{job.name}`"
        repeated = []
        for layer in job.layers:
            if (first := described.setdefault((layer.name, *layer.columns), job)) is job:
                yield f"### `{layer.name}`"
                yield layer.help
                yield columns(layer)
            else:
                heading = f"layers-of-{first.name}"
                repeated.append(
                    f"- `{layer.name}`, as of {link(first.name, heading)}. {layer.help}"
                )
        if repeated:
            yield f"### Other layers of `{job.name}`"
            yield "\n".join(repeated)
    yield "## Periods"
    yield "Many layers of `flows` have these columns. An empty period has no trips."
    yield table(("Column", "Meaning"), ((code(n), own) for n, own in TRIPS_BY_PERIOD.items()))


def columns(layer: Layer) -> str:
    """Return the table of a layer's columns, with the periods as one row."""
    periods = "[The periods](#periods)", "The figure for the day, each peak, each hour and so on."
    rows = (
        periods if TRIPS_BY_PERIOD.get(names) == meaning else (code(names), meaning)
        for names, meaning in layer.columns.items()
    )
    return table(("Column", "Meaning"), dict.fromkeys(rows))


def reports() -> Iterator[str]:
    """Yield the paragraphs on the summaries."""
    yield "# Summaries"
    yield (
        "Each job ends with a summary. The command line prints it as one line of JSON. In Python\n"
        "it is `result.summary`, or the result itself if the job has no layers. **A summary holds\n"
        "exact counts**, so it is for you and not for publishing. Only some runs have the keys\n"
        "that are marked †."
    )
    yield "## Every job"
    yield entries(summaries.Summary, (), optional="")
    for job in JOBS.values():
        yield f"## `{job.name}`"
        yield inspect.getdoc(job.summary) or ""
        yield entries(job.summary, summaries.Summary.__annotations__)
    yield "## Within the key `coverage`"
    yield entries(summaries.LearnedCells, ())


def entries(summary: type, without: Iterable[str], optional: str = " †") -> str:
    """Return the table of a summary's keys."""
    meanings = comments(summary)
    keys = [key for key in summary.__annotations__ if key not in without]
    if lacking := [key for key in keys if not meanings[key]]:
        raise SystemExit(f"Say in a comment what {lacking} of {summary.__name__} hold.")
    some = summary.__optional_keys__
    rows = (
        (code(key) + optional * (key in some), meanings[key][0].upper() + meanings[key][1:] + ".")
        for key in sorted(keys, key=some.__contains__)
    )
    return table(("Key", "Holds"), rows)


def comments(summary: type) -> dict[str, str]:
    """Return the comment on each entry. A TypedDict forgets its bases, so the source tells them."""
    source = inspect.getsource(summary)
    base = getattr(summaries, re.findall(r"\((\w+)", source)[0])
    inherited = comments(base) if hasattr(base, "__total__") else {}
    return inherited | {key: beside or above for above, key, beside in ENTRY.findall(source)}


def roles() -> Iterator[str]:
    """Yield the paragraphs on the inputs' columns."""
    yield "# Roles of columns"
    yield (
        "CellTrail finds each role by [the usual names](inputs.md#columns). Correct it in the\n"
        "input's dialog, or with `--columns towers.cell_id=lac+cid`. Several columns may share\n"
        "a role that is marked +."
    )
    for name, own in ROLES.items():
        yield f"## `{name}`"
        rows = ((code(role.name) + " +" * role.compound, role.label, role.help) for role in own)
        yield table(("Role", "In QGIS", "Meaning"), rows)


def table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    """Return a Markdown table."""
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (head, *rows))
    first, *rest = (f"| {line} |" for line in lines)
    return "\n".join([first, "|---" * len(head) + "|", *rest])


def code(names: str) -> str:
    """Mark each name of a list or a range as code."""
    return "`" + re.sub(r"(, | to )", r"`\1`", names) + "`"


def link(name: str, heading: str = "") -> str:
    """Return a link to a heading of the same page."""
    return f"[`{name}`](#{heading or name})"


if __name__ == "__main__":
    for file, text in pages().items():
        (FOLDER / file).write_text(text, encoding="utf-8")
