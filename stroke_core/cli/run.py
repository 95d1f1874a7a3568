"""`strokelab run`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stroke_core.cli.data_options import DataOptions, add_data_options, format_finding
from stroke_core.cli.mapping_options import parse_pairs
from stroke_core.cli.output import JsonOption, print_json, print_table
from stroke_core.errors import InputError
from stroke_core.formatting import format_threshold

if TYPE_CHECKING:
    from stroke_core.api.run import Run
    from stroke_core.cohort.cohort import Cohort

_COMPARISON_KEYS = ["against", "difference", "low", "high", "p_value"]

Keys = Annotated[str | None, typer.Option(metavar="A,B", help="Keys from `strokelab methods`; every combination runs.")]


@add_data_options
def run_study(
    study: Annotated[str, typer.Argument(help="A preset or a study file.")] = "quick",
    file: Annotated[Path | None, typer.Option("--data", help="The cohort; by default the built-in one.")] = None,
    cohort_id: Annotated[
        str | None, typer.Option("--cohort", metavar="ID", help="A saved cohort, from `strokelab list`.")
    ] = None,
    data: DataOptions = DataOptions(),  # noqa: B008 (frozen)
    all_columns: Annotated[
        bool, typer.Option("--all-columns", help="Use every column of the built-in cohort.")
    ] = False,
    builtin: Annotated[
        str | None,
        typer.Option(metavar="routine|all|simulated-chs", help="The built-in cohort; the last has follow-up."),
    ] = None,
    selectors: Keys = None,
    force: Annotated[str | None, typer.Option(metavar="A,B", help="Predictors that every selector keeps.")] = None,
    added: Annotated[str | None, typer.Option(metavar="A,B", help="Run with and without these predictors.")] = None,
    scores: Annotated[
        str | None, typer.Option(metavar="A,B", help="Score columns to compare with, not learn from.")
    ] = None,
    assume: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Everyone's value of an input that a score lacks.")
    ] = None,
    imputers: Keys = None,
    resamplers: Keys = None,
    classifiers: Keys = None,
    tuner: Annotated[str | None, typer.Option(metavar="KEY")] = None,
    scheme: Annotated[str | None, typer.Option("--validation", metavar="k_fold|hold_out|by_site|temporal")] = None,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Cross-validate with this many folds.")] = None,
    repeats: Annotated[int | None, typer.Option(metavar="N", help="Repeat the validation on new splits.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N")] = None,
    times: Annotated[
        str | None, typer.Option(metavar="5,10,20", help="Years at which to evaluate the time-to-event models.")
    ] = None,
    censoring: Annotated[
        str | None, typer.Option(metavar="auto|kaplan_meier", help="How censoring weights are estimated.")
    ] = None,
    audit: Annotated[bool, typer.Option("--audit", help="Also show what leakage would have claimed.")] = False,
    device: Annotated[str | None, typer.Option(metavar="auto|cpu|gpu")] = None,
    budget: Annotated[float | None, typer.Option(metavar="MINUTES", help="Stop then, keeping what is done.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="URL", help="Send the work to this Dask cluster.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Validate every pipeline of a study, and store the run."""
    from stroke_core.api import training
    from stroke_core.training.study import load_study

    families = {"selectors": selectors, "imputers": imputers, "resamplers": resamplers, "classifiers": classifiers}
    changes = {
        family: [key.strip() for key in keys.split(",") if key.strip()]
        for family, keys in (families | {"force": force, "added": added, "scores": scores}).items()
        if keys is not None
    } | _drop_none(tuner=tuner, seed=seed, audit=audit or None, device=device, budget_minutes=budget)
    changes |= _drop_none(times=None if times is None else times.replace(",", " ").split(), censoring=censoring)
    changes |= _drop_none(assume=parse_pairs("--assume", assume) or None)
    if folds is not None and scheme not in (None, "k_fold"):
        raise InputError(f"--folds is for --validation k_fold; got --validation {scheme}.")
    validation = _drop_none(folds=folds, scheme=scheme if folds is None else "k_fold", repeats=repeats)
    settings = load_study(study).changed(validation=validation, **changes)
    if sum(map(bool, (all_columns, builtin, file))) > 1:
        raise InputError("--all-columns and --builtin each select a built-in cohort. Give one of them, or --data.")
    if builtin or all_columns:
        settings = settings.changed(data={"builtin": builtin or "all"})
    if cohort_id and (file or builtin or all_columns or data != DataOptions()):
        raise InputError("--cohort takes no data options. Change a saved cohort with `strokelab edit`.")

    def load_cohort() -> Cohort:
        cohort = data.load_cohort(file, settings.data)
        for finding in cohort.findings:
            typer.echo(format_finding(finding), err=True)
        return cohort

    print_run(training.run_study(cohort_id or load_cohort, settings, scheduler=scheduler), as_json)


def _drop_none(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def print_run(run: Run, as_json: bool) -> None:
    from stroke_core.api.results import get_metrics_over_time, get_site_metrics, list_notes
    from stroke_core.evaluation.ranking import build_audit_table, build_comparator_table, leaderboard

    record, results, notes = run.read_record(), run.results(), list_notes(run)
    failed = [{"id": result.id, "reason": result.failure} for result in results if result.failure]
    failed += [
        {"id": f"{result.id} (leaky)", "reason": result.leaky_failure} for result in results if result.leaky_failure
    ]
    for line in [*notes, *(f"{failure['id']} failed: {failure['reason']}" for failure in failed)]:
        typer.echo(line, err=True)
    run.best()  # raises if no pipeline finished
    ranking, comparators, audit = leaderboard(run), build_comparator_table(run), build_audit_table(run)
    by_time = get_metrics_over_time(run)
    if as_json:
        from stroke_core.api.comparisons import compare_pipelines

        tests = compare_pipelines(run)
        leaky = {
            row["id"]: {"leaky": {name[6:]: value for name, value in row.items() if name.startswith("leaky_")}}
            for row in audit.to_dict("records")
        }
        rows = [row | leaky.get(row["id"], {}) for row in ranking.to_dict("records")]
        for row in rows if len(by_time) else ():
            row["by_time"] = by_time[by_time["id"] == row["id"]].drop(columns="id").to_dict("records")
        for row in rows if run.study.validation.scheme == "by_site" else ():
            sites, row["pooled"] = get_site_metrics(run, row["id"])
            row["sites"] = sites.to_dict("records")
        record_fields = {"fits": record.fit_count, "seconds": record.seconds, "device": record.device, "notes": notes}
        print_json(
            {
                "run": run.id,
                **record_fields,
                "results": rows,
                "yardsticks": comparators.to_dict("records"),
                "comparisons": tests.loc[tests["is_comparator"], _COMPARISON_KEYS].to_dict("records"),
                "failed": failed,
            }
            | _build_added_value_fields(run)
        )
        return
    from stroke_core.api.results import summarize_run

    print(f"{summarize_run(run)}\n")
    columns = ["id", "auc", "auc_low", "auc_high", "calibration_slope", "sensitivity", "specificity"]
    print_table(ranking[columns], f"Pipelines, at a threshold of {format_threshold(run.load_cohort().event_rate)}")
    print_table(comparators[columns], "Comparators")
    if len(by_time):
        print_table(by_time[["id", "years", "auc", "brier", "ipa", "mean_risk", "observed_risk"]], "Over time")
    if run.study.added or not run.study.validation.is_random:
        _print_design_sections(run)
    if len(audit):
        audit_columns = ["id", "auc", "leaky_auc", "accuracy", "threshold", "leaky_accuracy", "leaky_threshold"]
        print_table(audit[audit_columns], "Leakage audit: the leaky metrics are not valid estimates")
    print(f"Run {run.id}: {record.fit_count} fits in {record.seconds:.0f} s on the {record.device.upper()}.")


def _build_added_value_fields(run: Run) -> dict[str, Any]:
    from stroke_core.api.results import open_run_report
    from stroke_core.reports.added_value import find_added_value

    if not (added_value := find_added_value(open_run_report(run))):
        return {"added_value": None} if run.study.added else {}
    differences = {
        key: {"difference": value, "low": low, "high": high}
        for key, (value, low, high, _) in added_value.differences.items()
    }
    test = added_value.test
    return {"added_value": differences.pop("auc") | {"p_value": test.p_value, "test": test.method} | differences}


def _print_design_sections(run: Run) -> None:
    """Print the best pipeline's results by site or in later entrants, and its added value."""
    from stroke_core.api.results import open_run_report
    from stroke_core.reports.blocks import Paragraph, Table
    from stroke_core.reports.study_report import build_design_sections

    for block in build_design_sections(open_run_report(run)):
        if isinstance(block, Table):
            print_table(block.to_text(), block.title)
        elif isinstance(block, Paragraph):
            print(f"{block.text}\n")
