"""`strokelab methods`"""

from stroke_core.cli.output import JsonOption, print_json, print_table


def list_methods(as_json: JsonOption = False) -> None:
    """List the methods, presets and published scores."""
    from stroke_core.clinic.scores import SCORES
    from stroke_core.methods.registry import REGISTRY
    from stroke_core.training.study import PRESETS, load_study

    listing = {
        family: [{"key": key, "label": method.label, "summary": method.summary} for key, method in entries.items()]
        for family, entries in REGISTRY.items()
    }
    presets = {key: load_study(key) for key in PRESETS}
    listing["presets"] = [{"key": key, "label": study.name, "summary": study.summary} for key, study in presets.items()]
    listing["scores"] = [{"key": key, "label": score.label} for key, score in SCORES.items()]
    if as_json:
        print_json(listing)
    else:
        for family, entries in listing.items():
            print_table(entries, family.capitalize())
