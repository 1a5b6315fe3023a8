"""Projects, and who is in them."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from coexpo.schemas.service import Page
from coexpo_api.dependencies import PRINTABLE, Cursor, Limit, ServiceDep, UserDep
from coexpo_api.schemas import MemberRequest, ProjectRequest
from coexpo_store import projects
from coexpo_store.schemas import Project, ProjectEntry

router = APIRouter(tags=["projects"])


@router.post("/v1/projects", status_code=201)
async def create_project(body: ProjectRequest, service: ServiceDep, user: UserDep, response: Response) -> Project:
    """Make an empty project, which you own. Datasets are then moved into it."""
    id = await service.write(projects.create, user, body.name)
    service.locate(response, f"projects/{id}")
    return await service.read(projects.get, user, id)


@router.get("/v1/projects")
async def list_projects(
    service: ServiceDep, user: UserDep, cursor: Cursor = None, limit: Limit = 50
) -> Page[ProjectEntry]:
    return await service.read(projects.page, user, cursor, limit)


@router.get("/v1/projects/{id}")
async def get_project(id: str, service: ServiceDep, user: UserDep) -> Project:
    return await service.read(projects.get, user, id)


@router.post("/v1/projects/{id}/members")
async def set_member(id: str, body: MemberRequest, service: ServiceDep, user: UserDep) -> Project:
    """Add a member, or change one's role."""
    await service.write(projects.set_role, user, id, body.user, body.role)
    return await service.read(projects.get, user, id)


@router.delete("/v1/projects/{id}/members", status_code=204)
async def remove_member(
    id: str, name: Annotated[str, Query(alias="user", pattern=PRINTABLE)], service: ServiceDep, user: UserDep
) -> None:
    """End a member's access, and cancel their unfinished jobs in the project. What they made stays in it."""
    await service.write(projects.set_role, user, id, name, None)


@router.delete("/v1/projects/{id}", status_code=204)
async def delete_project(id: str, service: ServiceDep, user: UserDep) -> None:
    """Delete a project that has no datasets."""
    await service.write(projects.remove, user, id)
