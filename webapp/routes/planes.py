"""Routes about one plane of an image."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from apiflask import APIBlueprint

from ..schemas.base import PlaneQuery
from ..services import images


def on_plane(bp: APIBlueprint) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a route, as its first argument, the image of its path on the plane that `?plane=` names."""

    def decorate(route: Callable[..., Any]) -> Callable[..., Any]:
        @bp.input(PlaneQuery, location="query", arg_name="query")
        @wraps(route)
        def with_plane(image_id: int, query: PlaneQuery, **others: Any) -> Any:
            return route(images.get_plane(image_id, query.plane), **others)

        return with_plane

    return decorate
