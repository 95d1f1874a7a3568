import streamlit as st

from stroke_core.io.reader import Upload
from stroke_core.ui.data.upload_session import UploadSession, get_upload_session, set_upload_session
from stroke_core.ui.data.uploader import show_uploader


def add_files(uploads: list[Upload]) -> None:
    target = session or UploadSession()
    for upload in uploads:
        target.add_file(upload)
    set_upload_session(target)


st.title("Data")
session = get_upload_session()
show_uploader(
    "Add another file: more columns for the same participants, an events table, or a replacement"
    if session and session.files
    else "Add a cohort: one or more files in CSV, Excel, SAS, SPSS, Stata, R, ARFF or Parquet, or a zip of them",
    "data_files",
    add_files,
)
if session:
    from stroke_core.ui.data.upload import show_upload_review

    show_upload_review(session)
else:
    from stroke_core.ui.data.saved_cohort import show_saved_cohort

    show_saved_cohort()
