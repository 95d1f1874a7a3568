"""The Streamlit components: shared modules, and a subpackage for each page in `pages/`."""
