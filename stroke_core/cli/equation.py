"""`strokelab equation`"""

from pathlib import Path
from typing import Annotated

import typer

from stroke_core.cli.output import JsonOption, PipelineOption, RefitOption, print_json, print_table, show_spinner


def show_equation(
    model: Annotated[str, typer.Argument(help="A run, a saved model, a model or equation file, or a published score.")],
    pipeline: PipelineOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write the equation file, such as model.toml.")
    ] = None,
    as_json: JsonOption = False,
    refit: RefitOption = False,
) -> None:
    """Show a regression model's odds or hazard ratios, its complete formula and a worked patient."""
    from stroke_core.api import equations
    from stroke_core.reports.blocks import Code, Paragraph, Table
    from stroke_core.reports.equation_formula import (
        build_formula_section,
        build_imputation_section,
        build_worked_example_section,
    )
    from stroke_core.reports.equation_sections import build_ratio_section, describe_estimation

    with show_spinner("Fitting the model and its confidence intervals"):
        if output:
            equation = equations.write_equation(model, output, pipeline_id=pipeline, refit=refit)
        else:
            equation = equations.get_equation(model, pipeline, refit=refit)
    if equation.substitution:
        typer.echo(equation.substitution, err=True)
    if as_json:
        print_json(
            {
                "pipeline": equation.pipeline and equation.pipeline.id,
                "auc_difference": equation.auc_difference,
                "measure": equation.ratio_name,
                "estimation": describe_estimation(equation),
                "imputations": equation.effects and equation.effects.imputation_count,
                "terms": equation.terms.to_dict("records"),
                "equation": equation.predictor.equation.model_dump(exclude_defaults=True),
            }
        )
    else:
        predictor = equation.predictor
        print(f"{predictor.label}. {predictor.equation.source}\n")
        for block in (
            *build_ratio_section(equation),
            *build_formula_section(predictor),
            *build_imputation_section(predictor.equation),
            *build_worked_example_section(predictor),
        ):
            match block:
                case Table():
                    print_table(block.to_text(), block.title)
                    if block.caption:
                        print(f"{block.caption}\n")
                case Paragraph():
                    print(f"{block.label}. {block.text}\n" if block.label else f"{block.text}\n")
                case Code():
                    print(f"{block.text}\n")
    if output:
        typer.echo(f"Wrote the equation to {output}.", err=True)
