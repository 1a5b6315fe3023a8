"""What the service and its clients exchange about projects and keys. Clients import this, so it imports no SQL."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from coexpo.schemas.service import Resource

Role = Literal["viewer", "editor", "owner"]
"""Each may do all that those before it may."""


class Member(Resource):
    user: str
    role: Role


class ProjectEntry(Resource):
    """A project as lists show it."""

    id: str = Field(examples=["proj_661f3a9c41b20e5d7a1c4"])
    name: str
    role: Role = Field(description="Your own.")
    created_at: datetime


class Project(ProjectEntry):
    """Datasets, with their jobs and batches, that several people share."""

    members: list[Member]


class Key(Resource):
    """An API key that works."""

    id: str = Field(description="The key's second part.", examples=["5f0c1e2a"])
    label: str | None = Field(description="Null if the administrator made it.")
    created_at: datetime
    expires_at: datetime | None


class NewKey(Key):
    key: str | None = Field(description="Shown this once. Null if the request gave a `fingerprint`.")
