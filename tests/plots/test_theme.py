import html
import itertools

import numpy as np
import pytest

from stroke_core.plots.theme import GREY, LOWERS, PALETTE, RAISES, create_figure, escape_chart_text

# Full dichromacy in linear RGB, after Machado, Oliveira and Fernandes (2009).
DICHROMACY = {
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
}


def to_linear_rgb(colour):
    channels = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)


def compute_contrast_ratio(first, second):
    dark, light = sorted(to_linear_rgb(colour) @ [0.2126, 0.7152, 0.0722] for colour in (first, second))
    return (light + 0.05) / (dark + 0.05)


@pytest.mark.parametrize("background", ["#FFFFFF", "#0F171E"])
def test_colours_show_on_light_and_dark(background):
    assert min(compute_contrast_ratio(colour, background) for colour in (RAISES, LOWERS, GREY)) >= 3
    assert min(compute_contrast_ratio(colour, background) for colour in PALETTE) >= 2


@pytest.mark.parametrize("kind", DICHROMACY)
def test_colours_stay_apart_without_red_or_green_cones(kind):
    seen = [np.clip(DICHROMACY[kind] @ to_linear_rgb(colour), 0, 1) ** (1 / 2.2) for colour in PALETTE]
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 0.15


def test_chart_text_holds_no_markup_and_reads_back_the_same():
    text = '<a href="x">a & b</a> %{y} $x$'
    assert not any(mark in escape_chart_text(text) for mark in ("<", "%{", "$"))
    assert html.unescape(escape_chart_text(text)) == text


def test_create_figure_applies_template_and_layout():
    figure = create_figure(xaxis_title="Age")
    assert (figure.layout.template.layout.colorway, figure.layout.xaxis.title.text) == (PALETTE, "Age")
