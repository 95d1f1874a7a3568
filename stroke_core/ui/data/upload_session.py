"""The files that a session has uploaded and not yet saved, with their options. They stay in its memory."""

import secrets
from dataclasses import dataclass, field

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.mapping import Mapping
from stroke_core.errors import InputError
from stroke_core.ingestion.assembly import SourceTables, assemble_tables
from stroke_core.ingestion.loading import load_cohort
from stroke_core.ingestion.mapping_resolution import resolve_mapping
from stroke_core.io.raw_table import RawTable
from stroke_core.io.reader import Upload, find_table, read_tables
from stroke_core.ui.data.mapping_editor import MappingEditor
from stroke_core.ui.state import open_draft


@dataclass
class UploadSession:
    editor: MappingEditor = field(default_factory=lambda: MappingEditor(f"upload-{secrets.token_hex(4)}", Mapping()))
    name: str = ""  # of the cohort; by default that of its main table
    files: dict[str, Upload] = field(default_factory=dict)
    _tables: dict[str, tuple[object, list[RawTable] | InputError]] = field(default_factory=dict)  # by file name
    _assembly: tuple[object, SourceTables] | None = None
    _resolved: Mapping | None = None  # of `_assembly`
    _loaded: tuple[Mapping, Cohort | InputError] | None = None

    def add_file(self, upload: Upload) -> None:
        """Add `upload`, in place of any file with its name. The options stay."""
        self.files[upload.name] = upload
        self._tables.pop(upload.name, None)
        self._assembly = self._loaded = None

    def remove_file(self, name: str) -> None:
        """Remove the file `name`, and its tables from the options. All other options stay."""
        del self.files[name]
        _, tables = self._tables.pop(name, (None, []))
        self._assembly = self._loaded = None
        if isinstance(tables, list):
            mapping = self.editor.mapping
            single = {key: None for key in ("sheet", "events") if find_table(tables, getattr(mapping, key))}
            joined = [table_name for table_name in mapping.join if not find_table(tables, table_name)]
            self.editor.replace(mapping.copy_with(**single, join=joined))

    def read_tables(self, mapping: Mapping) -> list[RawTable]:
        """Return every table of every file. A file is read again only if an option changes how it is read."""
        all_tables = []
        for index, (name, upload) in enumerate(self.files.items()):
            earlier_options, tables = self._tables.get(name, (None, None))
            is_workbook = not isinstance(tables, list) or bool(tables[0].sheets)
            options = (
                mapping.sheet if index == 0 and is_workbook and mapping.sheet not in self.files else None,
                mapping.encoding,
            )
            if tables is None or options != earlier_options:
                try:
                    tables = read_tables(upload, *options)
                except InputError as error:
                    tables = error
                has_sheets = not isinstance(tables, list) or bool(tables[0].sheets)
                self._tables[name] = (options if has_sheets else (None, mapping.encoding)), tables
            if isinstance(tables, InputError):
                raise tables
            all_tables += tables
        return all_tables

    def assemble(self, mapping: Mapping) -> SourceTables:
        """Return the joined table and the events table."""
        if self._assembly is None or self._assembly[0] != mapping:
            self._assembly = mapping, assemble_tables(self.read_tables(mapping), mapping)
            self._resolved = None
        return self._assembly[1]

    def resolve(self, mapping: Mapping) -> Mapping:
        """Return `mapping` with the inferred values of its unset keys."""
        sources = self.assemble(mapping)
        self._resolved = self._resolved or resolve_mapping(sources.table, mapping, sources.events)
        return self._resolved

    def load_cohort(self, mapping: Mapping) -> Cohort:
        """Return the cohort that `mapping` gives. The last result, or its error, is cached."""
        if self._loaded is None or self._loaded[0] != mapping:
            try:
                self._loaded = mapping, load_cohort(self.read_tables(mapping), mapping)
            except InputError as error:
                self._loaded = mapping, error
        if isinstance(result := self._loaded[1], InputError):
            raise result
        return result


def get_upload_session() -> UploadSession | None:
    return open_draft("upload", private=True).values.get("session")


def set_upload_session(session: UploadSession | None) -> None:
    open_draft("upload", private=True).set("session", session)
