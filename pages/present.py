"""A full-screen tour of one model; by default the run in focus, or else the demo."""

from stroke_core.ui.context import get_last_run_id, get_workspace
from stroke_core.ui.explain.views import select_explanations
from stroke_core.ui.present.layout import enable_full_screen, select_step
from stroke_core.ui.present.steps import STEPS, show_step
from stroke_core.ui.state import set_parameter

if get_last_run_id() is None:
    set_parameter("run", get_workspace().ensure_demo().id)
explanations = select_explanations()
enable_full_screen()
show_step(select_step(STEPS, explanations.run.id), explanations)
