"""How an outcome, and a model's output for it, are described to researchers."""

from stroke_core.cohort.schema import Outcome

NET_RISK_CAVEAT = (
    "Deaths are not marked in the data, so they count as censoring. Each percentage is therefore a net risk: the "
    "probability if nobody could die first, which overstates the absolute risk."
)
_CAVEATS = {
    "future": "",
    "past": "The outcome is a past event, so a percentage is its prevalence among similar participants, "
    "not a forecast.",
    "enriched": "The sample is enriched for the outcome, so percentages apply to this sample only.",
    "case_control": "This is a case-control sample. Its scores rank participants, but calibration, predictive values "
    "and net benefit hold only at its own ratio of cases to controls.",
    "unstated": "The file does not say when the events occurred, so percentages have no time horizon.",
}


def get_output_noun(outcome: Outcome) -> str:
    """Return what a model of `outcome` predicts. A case-control sample has no natural event rate, so gives no risk."""
    return "score" if outcome.meaning == "case_control" else "net risk" if outcome.is_net_risk else "risk"


def describe_outcome(outcome: Outcome) -> str:
    """Return `outcome` as a phrase, such as "stroke within 10 years"."""
    label = outcome.noun
    if outcome.horizon_years and "within" not in label:
        return f"{label} within {outcome.horizon_years:g} year{'' if outcome.horizon_years == 1 else 's'}"
    return label


def describe_outcome_caveat(outcome: Outcome) -> str:
    """Return the limits on interpreting a predicted probability of `outcome`, or "" if there are none."""
    is_net_risk = outcome.is_net_risk and outcome.meaning != "case_control"
    return f"{_CAVEATS[outcome.meaning]} {NET_RISK_CAVEAT if is_net_risk else ''}".strip()
