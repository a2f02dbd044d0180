"""The base of everything that is stored as JSON."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Key = Annotated[str, Field(pattern=r"^[a-z0-9_]{1,80}$")]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)
