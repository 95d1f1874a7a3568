import re

import pandas as pd

import stroke_core as strokelab
from tests.ingestion.samples import simulate_frame
from tests.training.helpers import train_run_in_process
from tests.ui.headless import run_page


def test_participants_are_counted_as_neither_rows_nor_groups(workspace, tmp_path):
    first_visit = simulate_frame(430).assign(clinic=lambda frame: frame.index % 17)
    frame = pd.concat([first_visit, first_visit[:141].assign(age=lambda frame: frame["age"] + 2)])
    mapping = strokelab.Mapping(subject="patient_id", group="clinic", follow_up={"baseline": ""})
    cohort = strokelab.load_cohort(frame, mapping)
    run = train_run_in_process(workspace, cohort, strokelab.Study(validation={"folds": 3}))
    texts = {
        "report": strokelab.write_report(run, tmp_path / "report.html").read_text("utf-8"),
        "model": strokelab.load_model(run).provenance,
    }
    for page, query in (("data", {"cohort": run.cohort_id, "view": "flow"}), ("results", {"run": run.id})):
        app = run_page(page, **query)
        texts[page] = " ".join(element.value for element in [*app.subheader, *app.markdown, *app.caption])

    assert (cohort.flow[-1][1], cohort.subject_count) == (571, 430)
    for name, text in texts.items():
        counts = set(re.findall(r"\b(\d+) (?:participants|people)", text))
        assert "430" in counts, name
        assert counts.isdisjoint({"571", "17"}), name
