"""Serves runs' files, and never as a page: a file's content is the job's, and may be anyone's."""

from itertools import chain
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from matins.client.internal import Client
from matins.core.model.file import PICTURES

router = APIRouter(include_in_schema=False)


@router.get("/files/{run_id}/{code}/{name}")
def signed_file(request: Request, run_id: str, code: str, name: str) -> Response:
    request.app.state.client.check_file_link(run_id, code, name)
    return download(request.app.state.client, run_id, name)


def download(client: Client, run_id: str, name: str) -> Response:
    file, pieces = client.file(run_id, name), client.read_file(run_id, name)
    first = next(pieces, b"")  # while a failure can still be told
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(file.name)}",
        "content-length": str(file.size),
        "content-security-policy": "sandbox; default-src 'none'",
    }
    media_type = file.media_type if file.media_type in PICTURES else "application/octet-stream"
    return StreamingResponse(chain([first], pieces), media_type=media_type, headers=headers)
