"""The file uploader. Its files move into the upload session, since a widget loses them on a page switch."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import streamlit as st

from stroke_core.ui.state import open_draft

if TYPE_CHECKING:
    from stroke_core.io.reader import Upload


def show_uploader(label: str, name: str, receive: Callable[[list[Upload]], None], *, multiple: bool = True) -> None:
    """Show an uploader that passes its files to `receive` and is then empty again. `name` is unique on the page."""
    draft = open_draft("uploaders", private=True)
    count = draft.values.get(name, 0)
    files = st.file_uploader(label, key=f"{name}:{count}", accept_multiple_files=multiple)
    if files:
        from stroke_core.io.reader import Upload

        draft.set(name, count + 1)
        receive([Upload(file.name, file.getvalue()) for file in (files if isinstance(files, list) else [files])])
        st.rerun()
