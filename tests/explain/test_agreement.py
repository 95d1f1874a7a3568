from stroke_core.explain.agreement import build_rank_table, describe_agreement, describe_disagreements


def make_importances(names):
    return {name: len(names) - index for index, name in enumerate(names)}


def test_points_out_a_variable_that_one_method_puts_far_down():
    ranks = build_rank_table(
        {
            "SHAP": make_importances("abcdefg"),
            "LIME": make_importances("acdefgb"),
            "Anchors": make_importances("a") | {"b": 0},
        }
    )
    assert describe_agreement(ranks) == "All 3 methods put a first."
    assert describe_disagreements(ranks) == {"b": "b is number 2 for SHAP, but number 7 for LIME."}


def test_being_left_out_counts_only_against_a_first_choice():
    ranks = build_rank_table(
        {"SHAP": make_importances("abc"), "LIME": make_importances("abc"), "Anchors": make_importances("c")}
    )
    assert describe_agreement(ranks) == "2 of 3 methods put a first."
    assert describe_disagreements(ranks) == {"a": "a is number 1 for SHAP and LIME, but is left out by Anchors."}


def test_no_variable_may_matter():
    assert describe_agreement(build_rank_table({"SHAP": {"a": 0.0}})) == "No method finds a variable that matters."
