"""What the browser fetches beside the page: scripts, arrays, pictures and hover cards."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ood_core.base.errors import ExplorerError
from ood_ui.hosting import PACKAGE
from ood_ui.widgets.served import find_blob, study_at

if TYPE_CHECKING:
    from ood_core.study.study import Study

LASTING = {"Cache-Control": "private, max-age=86400, immutable"}
THUMBNAIL = 128


def _row(request: Request, train: bool = False) -> tuple["Study", int]:
    study, row = study_at(request.path_params["token"]), request.path_params["row"]
    if study is None or row >= len(study.train_rows if train else study):
        raise HTTPException(404)
    return study, row


@cache
def _scripts() -> dict[str, bytes]:
    return {
        path.relative_to(PACKAGE).as_posix(): path.read_bytes() for path in PACKAGE.rglob("*.js")
    }


async def script(request: Request) -> Response:
    if (source := _scripts().get(request.path_params["name"])) is None:
        raise HTTPException(404)
    return Response(source, media_type="text/javascript", headers={"Cache-Control": "no-cache"})


async def column(request: Request) -> Response:
    if (blob := find_blob(request.path_params["token"])) is None:
        raise HTTPException(404)
    # Naming an encoding keeps the server from compressing what hardly shrinks.
    headers = {**LASTING, "Content-Encoding": "identity"}
    return Response(blob, media_type="application/octet-stream", headers=headers)


def picture(request: Request) -> Response:
    from ood_core.inputs.pictures import lookup as pictures

    train = "train" in request.query_params
    if (image := pictures.picture(*_row(request, train), train)) is None:
        raise HTTPException(404)
    largest = None if "full" in request.query_params else THUMBNAIL
    return Response(pictures.png_bytes(image, largest), media_type="image/png", headers=LASTING)


def damaged(request: Request) -> Response:
    from ood_core.inputs.pictures.damage import damaged_picture
    from ood_core.inputs.pictures.lookup import png_bytes

    study, row = study_at(request.path_params["token"]), request.path_params["row"]
    if not (study and row < len(study.damaged or ()) and (image := damaged_picture(study, row))):
        raise HTTPException(404)
    return Response(png_bytes(image, 2 * THUMBNAIL), media_type="image/png", headers=LASTING)


def card(request: Request) -> Response:
    from ood_ui.study.cards import hover_card

    try:
        return JSONResponse(hover_card(*_row(request), request.query_params))
    except (ExplorerError, ValueError, LookupError) as error:
        raise HTTPException(400) from error


_ENDPOINTS: dict[str, Callable[[Request], Any]] = {
    "scripts/{name:path}": script,
    "columns/{token}": column,
    "studies/{token}/pictures/{row:int}": picture,
    "studies/{token}/damaged/{row:int}": damaged,
    "studies/{token}/cards/{row:int}": card,
}
# Streamlit does not put its base path before an app's own routes.
ROUTES = [
    Route(f"{base}/api/{path}", endpoint)
    for base in ("", "/{base:path}")
    for path, endpoint in _ENDPOINTS.items()
]
