"""One patient's entered values, held by clinical concept and unit so that every model reads the same ones."""

from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stroke_core.clinic.clinical_rules import SMOKER_BY_STATUS
from stroke_core.clinic.form_input import compute_bmi, parse_number
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.units import convert_unit, list_units
from stroke_core.cohort.concepts import CONCEPTS, create_concept_column
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError

BMI_FROM_MEASUREMENTS = "bmi_from_measurements"
_LAST_SMOKING = "last_smoking"


@dataclass(frozen=True)
class RecordField:
    """Where a record holds the input `column`."""

    column: Column
    key: str

    @property
    def value_name(self) -> str:
        return f"value:{self.key}"

    @property
    def unit_name(self) -> str:
        return f"unit:{self.key}"


@dataclass(frozen=True, eq=False)
class EncodedRecord:
    """A record as the inputs of one predictor."""

    inputs: np.ndarray  # an encoded row of its `input_columns`, with NaN for an invalid value
    invalid_labels: tuple[str, ...]
    units: dict[str, str]  # in which each number was entered, by column name


HEIGHT, WEIGHT = (RecordField(create_concept_column(key), key) for key in ("height", "weight"))


def list_record_fields(columns: Sequence[Column]) -> list[RecordField]:
    """Return a field for each of `columns`: that of its concept where it is compatible, otherwise one of its own."""
    fields = []
    for column in columns:
        concept = CONCEPTS.get(column.concept or "")
        is_shared = (
            concept is not None
            and sum(other.concept == column.concept for other in columns) == 1
            and bool(set(column.levels) & set(concept.levels) if column.levels else not concept.levels)
            and bool(column.levels or column.unit in concept.units)
        )
        own_key = repr((column.name, column.label, column.unit, column.levels))
        fields.append(RecordField(column, str(column.concept) if is_shared else own_key))
    return fields


def can_derive_bmi(field: RecordField, fields: Sequence[RecordField]) -> bool:
    """Return whether `field` is a BMI that may be entered as height and weight, which `fields` must then lack."""
    return field.key == "bmi" and not any(other.column.concept in ("height", "weight") for other in fields)


class PatientRecord:
    """Reads and writes `values`, which holds each field's text or level and its unit."""

    def __init__(self, values: MutableMapping[str, Any]) -> None:
        self._values = values
        self._synchronize_smoking()

    def get_unit(self, field: RecordField) -> str:
        """Return the unit of `field`. The first column to ask fixes it, so no other model reinterprets a number."""
        if len(list_units(field.column)) == 1:
            return field.column.unit
        return self._values.setdefault(field.unit_name, field.column.unit)

    def read_value(self, field: RecordField) -> float:
        """Return the encoded value of `field`, or NaN if it is unknown. Raises `InputError` for an invalid number."""
        column, entered = field.column, self._values.get(field.value_name)
        if not entered:
            return np.nan
        if column.levels:
            return column.levels.index(entered) if entered in column.levels else np.nan
        unit = self.get_unit(field)
        return convert_unit(column, parse_number(column, entered, unit), unit, column.unit)

    def derive_bmi(self, field: RecordField) -> float:
        """Return the BMI for `field` from the record's height and weight. Raises `InputError` if it is impossible."""
        return compute_bmi(field.column, self.read_value(HEIGHT), self.read_value(WEIGHT))

    def encode(self, predictor: RiskPredictor) -> EncodedRecord:
        """Return the record as the inputs of `predictor`."""
        fields = list_record_fields(predictor.input_columns)
        inputs, invalid_labels = np.full(len(fields), np.nan), []
        for index, field in enumerate(fields):
            is_derived = self._values.get(BMI_FROM_MEASUREMENTS) and can_derive_bmi(field, fields)
            try:
                inputs[index] = self.derive_bmi(field) if is_derived else self.read_value(field)
            except InputError:
                invalid_labels.append(field.column.label)
        units = {field.column.name: self._values.get(field.unit_name, field.column.unit) for field in fields}
        return EncodedRecord(inputs, tuple(invalid_labels), units)

    def clear(self) -> None:
        """Forget every value. The units stay as selected."""
        for name in [name for name in self._values if name.startswith("value:") or name == _LAST_SMOKING]:
            del self._values[name]

    def fill_example(self, predictor: RiskPredictor) -> None:
        """Replace the record with the example patient of `predictor`, in the selected units."""
        self.clear()
        self._values.pop(BMI_FROM_MEASUREMENTS, None)
        fields = list_record_fields(predictor.input_columns)
        for field, value in zip(fields, predictor.make_example_inputs(), strict=True):
            column = field.column
            if column.levels:
                self._values[field.value_name] = column.format_value(value)
            elif not np.isnan(value):
                converted = convert_unit(column, float(value), column.unit, unit := self.get_unit(field))
                digits = 6 if unit == column.unit else 3
                self._values[field.value_name] = np.format_float_positional(
                    converted, digits, fractional=False, trim="-"
                )
        self._synchronize_smoking()

    def _synchronize_smoking(self) -> None:
        """Models ask for a smoking status or for a current smoker, and the answer that changed last decides both."""
        status, smoker = self._values.get("value:smoking"), self._values.get("value:smoker")
        last_status, last_smoker = self._values.get(_LAST_SMOKING, (None, None))
        if status != last_status:
            smoker = SMOKER_BY_STATUS.get(status or "")
        elif smoker != last_smoker and SMOKER_BY_STATUS.get(status or "") != smoker:
            status = "Current" if smoker == "Yes" else None
        self._values.update({"value:smoking": status, "value:smoker": smoker, _LAST_SMOKING: (status, smoker)})
