"""The command line of tw-report."""

import sys
from pathlib import Path

import jinja2

from tw_report import run_page, study_page
from tw_report.choice import Choice
from tw_study import figures
from tw_study.differences import add_baseline_option, choose_baseline
from tw_study.gather import gather
from tw_study.plan import PLAN_FILE
from tw_study.program import InputError, new_parser, replace_file
from tw_study.results import read_results


def render(template: str, content: dict[str, object]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for show in (figures.figure, figures.abbreviated, figures.duration, figures.with_error):
        environment.filters[show.__name__] = show
    return str(environment.get_template(template).render(content))


def page_of(source: Path, choice: Choice, baseline: list[list[str]]) -> str:
    if not source.is_dir():
        run = read_results(source)
        if baseline:
            raise InputError(f"--baseline needs a study, and {source} is one run")
        return render("run.html", run_page.content(run, choice))
    if (source / "results.json").exists() and not (source / PLAN_FILE).exists():
        return page_of(source / "results.json", choice, baseline)
    study = gather(source)
    if not study.runs:
        raise InputError(f"{source} holds no finished run" + "".join(f"; {why}" for why in study.left_out[:1]))
    if study.left_out:
        print(f"tw-report: warning: runs left out: {len(study.left_out)}; the page lists them", file=sys.stderr)
    choose_baseline(study, baseline)
    return render("study.html", study_page.content(study, choice))


def main(words: list[str], version: str) -> int:
    parser = new_parser("tw-report", version, "Shows a run or a study as one HTML page.")
    parser.add_argument("source", type=Path, help="a results file, a run's --out folder, or a study's folder")
    parser.add_argument("-o", "--output", type=Path, help="the page (default: FOLDER/report.html, or FILE.html)")
    parser.add_argument(
        "--chart", action="append", default=[], metavar="RESULT", help="draw only this, or these: 'wait.*'; may repeat"
    )
    add_baseline_option(parser)
    options = parser.parse_args(words)
    source: Path = options.source
    page = page_of(source, Choice(options.chart), options.baseline)
    output = options.output or (source / "report.html" if source.is_dir() else source.with_suffix(".html"))
    if output.exists() and (output.samefile(source) or output.suffix in (".json", ".csv")):
        raise InputError(f"the page would replace {output}; name another with --output")
    if output.is_dir():
        raise InputError(f"{output} is a folder; --output names the page")
    if not output.parent.is_dir():
        raise InputError(f"there is no folder {output.parent} for the page")
    replace_file(output, page)
    print(f"wrote {output}", file=sys.stderr)
    return 0
