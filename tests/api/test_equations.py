import json
import re
from dataclasses import replace
from io import StringIO

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.interpolate import interpn
from scipy.special import expit, logit
from typer.testing import CliRunner

from stroke_core import InputError, Study, Workspace, export_model, load_model, write_report
from stroke_core.api.equations import get_equation, write_equation
from stroke_core.cli import build_cli
from stroke_core.clinic.equation.nomogram import build_nomogram
from stroke_core.cohort.schema import decode
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.cohort.target import Target
from stroke_core.reports.document import render_document
from stroke_core.reports.equation_sections import build_equation_section, describe_estimation
from tests.training.helpers import train_run_in_process

REGRESSIONS = ("logistic", "spline_logistic", "cox", "spline_cox", "fine_gray")
VALIDATION = {"folds": 2, "inner_folds": 2}
UNPENALISED = {"classifiers": {"logistic": {"C": 1e6}, "cox": {"penalty": 0}}}


def simulate_follow_up(row_count=1_200):
    cohort, rng = simulate_cohort(row_count), np.random.default_rng(0)
    age = ((cohort.frame["age"] - 60) / 15).to_numpy()
    event_time = rng.exponential(40 * np.exp(-0.6 * age - 0.25 * age**2 - cohort.y))
    death_time, exit_time = rng.exponential(50 * np.exp(-age)), rng.uniform(6, 25, row_count)
    times = np.array([exit_time, event_time, death_time])
    outcome = cohort.outcome.model_copy(update={"horizon_years": 5.0})
    return replace(cohort, outcome=outcome, target=Target(times.argmin(axis=0), times.min(axis=0)))


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("equations"))


@pytest.fixture(scope="module")
def run(workspace):
    study = Study(
        imputers=["pmm", "median"],
        classifiers=[*REGRESSIONS, "naive_bayes"],
        validation=VALIDATION,
        screening={"log": ["bmi"]},
    )
    return train_run_in_process(workspace, simulate_follow_up(), study)


@pytest.fixture(scope="module")
def complete_run(workspace):
    cohort = simulate_follow_up()
    cohort = cohort.take(np.flatnonzero(cohort.frame.notna().all(axis=1)))
    study = Study(classifiers=["logistic", "cox"], validation=VALIDATION, settings=UNPENALISED)
    return train_run_in_process(workspace, cohort, study)


def draw_patients(run, model):
    """Return 100 encoded patients, with a fifth of their values missing."""
    cohort = run.load_cohort()
    X = cohort.X[:100, [cohort.predictors.index(column) for column in model.columns]]
    return np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)


@pytest.mark.parametrize("key", ["logistic", "cox"])
def test_unpenalised_ratios_match_statsmodels(complete_run, key):
    cohort, terms = complete_run.load_cohort(), get_equation(complete_run, f"none.pmm.none.{key}").terms
    design = pd.get_dummies(cohort.frame, drop_first=True, dtype=float)
    if key == "logistic":
        fit = sm.Logit(cohort.y, sm.add_constant(design)).fit(disp=False)
    else:
        fit = sm.PHReg(cohort.target.duration, design, status=cohort.target.event_type == 1, ties="efron").fit()
    expected = np.exp(np.column_stack([fit.params, fit.conf_int()]))[-design.shape[1] :]
    names = terms["column"] + ("_" + terms["level"]).fillna("")
    assert terms.set_index(names).loc[design.columns, ["ratio", "low", "high"]].to_numpy() == pytest.approx(
        expected, rel=1e-4
    )
    assert "descriptive" not in describe_estimation(get_equation(complete_run, f"none.pmm.none.{key}"))


@pytest.mark.parametrize("pipeline_id", [*(f"none.pmm.none.{key}" for key in REGRESSIONS), "none.median.none.logistic"])
def test_equation_file_gives_the_models_risks(run, pipeline_id, tmp_path):
    write_equation(run, tmp_path / "model.toml", pipeline_id=pipeline_id)
    model, loaded = run.model(pipeline_id), load_model(tmp_path / "model.toml")
    X = draw_patients(run, model)
    assert loaded.predict_encoded_risk(X) == pytest.approx(model.predict_encoded_risk(X), abs=1e-6)


class PrintedEquation:
    """Computes risks from the text of a report alone."""

    def __init__(self, html):
        self.text = html = re.sub(r"<script.*?</script>", "", html, flags=re.DOTALL).replace("−", "-")
        self.tables, self.regressions = {}, re.findall(r"([^>\n]+) ← ([^<\n]+)", html)
        for table in re.findall(r"<table>.*?</table>", html, re.DOTALL):
            header, *rows = (re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", row) for row in table.split("<tr>")[1:])
            self.tables[header[0]] = pd.DataFrame(rows, columns=header)

    def evaluate(self, expression, patient):
        expression = re.sub(r"\[(\w+) = (.*?)\]", r"(\1 == '\2')", str(expression)).replace("×", "*").replace("^", "**")
        return float(eval(expression, {"clip": np.clip, "ln": np.log, "Intercept": 1}, patient))

    def impute(self, recorded):
        defaults = dict(self.tables["Name"][["Name", "Default"]].to_numpy())
        levels = {name: values.split(", ") for name, values in self.tables["Name"][["Name", "Valid values"]].to_numpy()}
        missing = [name for name in defaults if pd.isna(recorded[name])]
        patient = recorded | {
            name: defaults[name] if len(levels[name]) > 1 else float(defaults[name]) for name in missing
        }
        for name in missing * int(re.search(r"do so (\d+) times", self.text)[1]):
            scores = {
                target[len(name) + 4 : -1]: self.evaluate(regression, patient)
                for target, regression in self.regressions
                if target == name or target.startswith(f"[{name} =")
            }
            if len(levels[name]) == 2:
                scores |= {level: 0.5 for level in levels[name] if level not in scores}
            patient[name] = max(scores, key=scores.get) if len(scores) > 1 else scores[""]
        return patient

    def predict_risk(self, recorded):
        patient, table = self.impute(recorded), self.tables["Term"]
        total, *death = [self.evaluate(term, patient) for term in table["Term"]] @ table.iloc[:, 1:].to_numpy(float)
        if death:
            listing = pd.read_csv(
                StringIO(re.search(r"<pre[^>]*>(\s*Years.*?)</pre>", self.text, re.DOTALL)[1]), sep=r"\s+"
            )
            a, b = (
                np.exp(value) * np.diff(-np.log(listing[key]), prepend=0)
                for value, key in ((total, "S"), (death[0], "R"))
            )
            p = np.sum(np.exp(a + b - np.cumsum(a + b)) * (1 - np.exp(-a - b)) * a / np.maximum(a + b, 1e-300))
        else:
            p = 1 - float(self.tables["Years"]["S"].item()) ** np.exp(total) if "Years" in self.tables else expit(total)
        offset, factor, intercept, slope = map(
            float, re.search(r"q = (\S+) \+ (\S+) × p.*?z = (\S+) \+ (\S+) ×", self.text).groups()
        )
        return expit(intercept + slope * logit(offset + factor * p))


@pytest.mark.parametrize("key", REGRESSIONS)
def test_printed_numbers_recompute_100_risks(run, key):
    model = run.model(pipeline_id := f"none.pmm.none.{key}")
    printed = PrintedEquation(render_document("", "", build_equation_section(get_equation(run, pipeline_id))))
    X = draw_patients(run, model)
    risks = [printed.predict_risk(patient) for patient in decode(X, model.columns).to_dict("records")]
    assert risks == pytest.approx(model.predict_encoded_risk(X), abs=5e-4)


@pytest.mark.parametrize("key", ["spline_logistic", "fine_gray", "spline_cox"])
def test_nomogram_points_give_the_models_risk(run, key):
    predictor = get_equation(run, f"none.pmm.none.{key}").predictor
    nomogram, rng = build_nomogram(predictor), np.random.default_rng(0)
    indices = [rng.integers(len(scale.values), size=20) for scale in nomogram.scales[0].inputs]
    X = np.column_stack([scale.values[each] for scale, each in zip(nomogram.scales[0].inputs, indices, strict=True)])
    totals = [
        sum(scale.points[each] for scale, each in zip(scales.inputs, indices, strict=True))
        for scales in nomogram.scales
    ]
    risks = interpn([scales.totals for scales in nomogram.scales], nomogram.risks, np.column_stack(totals))
    assert risks == pytest.approx(predictor.predict_encoded_risk(X), abs=2e-3)


def test_missing_values_are_pooled_and_penalties_are_declared(run):
    equation = get_equation(run, "none.median.none.spline_logistic")
    assert re.search(
        "pooled by Rubin's rules over 20 imputations.*descriptive, because penalties", describe_estimation(equation)
    )
    assert (equation.terms["low"] < equation.terms["ratio"]).all() and (
        equation.terms["ratio"] < equation.terms["high"]
    ).all()


def test_model_without_equation_names_the_best_with_one(run):
    with pytest.raises(InputError, match=r"Naive Bayes has no equation.*gives up .* AUC.*Its id is none\."):
        get_equation(run, "none.pmm.none.naive_bayes")


def test_exported_model_keeps_its_intervals(run, tmp_path, monkeypatch):
    monkeypatch.setattr("stroke_core.jobs.model_job.store_uncertainty", lambda *arguments: None)
    export_model(run, tmp_path / "model.strokelab", pipeline_id="none.pmm.none.cox")
    pd.testing.assert_frame_equal(
        get_equation(tmp_path / "model.strokelab").terms, get_equation(run, "none.pmm.none.cox").terms
    )


def test_command_prints_terms_and_writes_the_file(complete_run, workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("STROKELAB_HOME", str(workspace.home))
    path, runner = str(tmp_path / "model.toml"), CliRunner()
    arguments = ["equation", complete_run.id, "--pipeline", "none.pmm.none.logistic", "-o", path, "--json"]
    terms = json.loads(runner.invoke(build_cli(), arguments).stdout)["terms"]
    from_file = json.loads(runner.invoke(build_cli(), ["equation", path, "--json"]).stdout)["terms"]
    assert [term["ratio"] for term in from_file] == pytest.approx([term["ratio"] for term in terms], rel=0.01)
    assert {"column": "age", "level": None, "low": None}.items() <= from_file[0].items()


@pytest.mark.parametrize("key", ["framingham-2017", "chs-2002", "cha2ds2-vasc", "prevent-stroke"])
def test_command_prints_a_published_score(key):
    result = CliRunner().invoke(build_cli(), ["equation", key], catch_exceptions=False)
    assert re.search(r"Intercept.*a risk of \d", result.stdout, re.DOTALL)


def test_report_prints_the_equation_or_offers_the_best_one(run, tmp_path):
    def render(key):
        return write_report(run, tmp_path / "report.html", pipeline_id=f"none.pmm.none.{key}").read_text("utf-8")

    own, substituted = render("cox"), render("naive_bayes")
    assert "Hazard ratio (95% CI)" in own and "The complete equation is under" in own
    assert "Naive Bayes has no equation" in substituted and "The complete equation is under" not in substituted
