"""Field types shared by the JSONL formats."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from mnemeter.files.times import parse_time
from mnemeter.model.record import MEMORY_TYPES
from mnemeter.model.scope import SENSITIVITIES


class Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, frozen=True)

    type: str


def _filled(text: str) -> str:
    if not text:
        raise ValueError("must not be blank")
    return text


def _one_of(choices: tuple[str, ...]) -> AfterValidator:
    def check(value: str) -> str:
        if value.lower() not in choices:
            raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
        return value.lower()

    return AfterValidator(check)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


Filled = Annotated[str, AfterValidator(_filled)]
Blankable = Annotated[str | None, AfterValidator(lambda text: text or None)]
Names = Annotated[tuple[Filled, ...], BeforeValidator(_as_list)]
Time = Annotated[datetime | None, BeforeValidator(lambda text: parse_time(str(text)) if text else None)]
Sensitivity = Annotated[str, _one_of(SENSITIVITIES)]
MemoryType = Annotated[str, _one_of(MEMORY_TYPES)]
