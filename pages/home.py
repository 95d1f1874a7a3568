import streamlit as st

from stroke_core.ui.context import get_workspace, show_progress
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.home.demo import describe_demo
from stroke_core.ui.navigation import navigate_to, show_page_link

AUDIENCE_CARDS = (
    (
        ":material/science: Researchers",
        "Upload a cohort, compare pipelines, and leave with figures that survive peer review.",
        "data",
        "Start with a cohort",
    ),
    (
        ":material/stethoscope: Clinicians",
        "Enter one patient. See the risk, how sure it is, and what drives it.",
        "patient",
        "Assess a patient",
    ),
    (
        ":material/slideshow: Presenters",
        "Show how a model reasons, with SHAP, LIME, Anchors, ELI5 and QLattice.",
        "present",
        "Start the tour",
    ),
)

st.title("Stroke risk models that you can check")
st.markdown(
    "#### :gray[Every score comes from people the model never trained on, and every risk is calibrated by default.]"
)
st.space("small")

for column, (audience, description, path, action) in zip(st.columns(3, border=True), AUDIENCE_CARDS, strict=True):
    with column:
        st.subheader(audience)
        st.write(description)
        with st.container(height="stretch", vertical_alignment="bottom"):
            if st.button(action, type="primary", icon=":material/arrow_forward:", icon_position="right"):
                navigate_to(path)

st.space("small")
demo = get_workspace().ensure_demo()
with st.container(border=True):
    status = demo.get_status()
    if status.is_active:
        st.subheader("The demo is on its way")
        st.write("StrokeLab is training on a public health survey, so that every page works without an upload.")
        show_progress(demo.get_status, "Training the demo")
    elif status.state == "finished":
        st.subheader("The demo is ready")
        st.write(describe_demo(demo))
        with st.container(horizontal=True):
            show_page_link("results", "See the results", run=demo.id)
            show_page_link("explain-model", "See what the model learnt", run=demo.id)
            show_page_link("patient", "Try it on a patient", run=demo.id)
    else:
        st.subheader("The demo did not finish")
        st.write(escape_markdown(status.cause))
        st.button("Try again", on_click=demo.resume)

st.caption(
    "StrokeLab is for research and teaching. It is not a medical device, and it does not replace clinical judgement."
)
