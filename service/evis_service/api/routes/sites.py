"""Sites."""

from fastapi import APIRouter
from pydantic import SkipValidation

from evis.models.base import Name
from evis.models.sites import FloorPlan, Site, SiteSpec
from evis_service import catalog
from evis_service.api.routes.parameters import validated
from evis_service.api.service import CurrentService
from evis_service.changes import sites
from evis_service.sites import candidates

router = APIRouter(prefix="/v1", tags=["sites"])

_SITE = "/tasks/{task}/contexts/{context}/site"


@router.put(_SITE)
async def put_site(
    service: CurrentService, task: Name, context: Name, body: SkipValidation[SiteSpec]
) -> Site:
    """Replace what is known of the floor.

    An answer that it blocks is withdrawn, and a search that could try a blocked start is cancelled.
    """
    return await service.fitting(
        lambda: sites.put(service.database, task, context, validated(SiteSpec, body))
    )


@router.get(_SITE)
def get_site(service: CurrentService, task: Name, context: Name) -> Site:
    return sites.show(service.database, task, context)


@router.delete(_SITE, status_code=204)
def remove_site(service: CurrentService, task: Name, context: Name) -> None:
    with service.database.write() as connection:
        sites.remove(connection, task, context)


@router.get(f"{_SITE}/plan")
def get_floor_plan(service: CurrentService, task: Name, context: Name) -> FloorPlan:
    """The obstacles in and around the task's range. Without a site there are none."""
    with service.database.read() as connection:
        place = catalog.find_task(connection, task), catalog.find_context(connection, context).id
        obstacles = candidates.obstacles_in(connection, *place)
    return obstacles.plan() if obstacles else FloorPlan(blocked=[], obstacles=[])
