"""The page's files. They hold nothing of the catalog, so they need no token."""

from importlib import resources
from pathlib import PurePath

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.responses import Response

# Not from `mimetypes`: the Windows registry may call a script text/plain, which browsers refuse.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FILES = {
    file.name: (file.read_bytes(), media_type)
    for file in (resources.files("toolscout.service") / "page").iterdir()
    if (media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix))
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> Response:
    return await page_file("index.html")


@router.get("/page/{name}")
async def page_file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    content, media_type = _FILES[name]
    return Response(content, media_type=media_type)
