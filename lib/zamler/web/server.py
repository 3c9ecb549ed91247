"""The HTTP server of the search page. It listens on loopback only, and sends books' text only as JSON or downloads."""

import io
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

import msgspec

from zamler.errors import ZamlerError
from zamler.formats.results import BYTE_ORDER_MARK
from zamler.query.corpus import Corpus
from zamler.query.cql.lexer import QueryError
from zamler.query.results.request import PAGE_SIZE, SearchRequest
from zamler.text.languages import detect_tagset

log = logging.getLogger(__name__)

_STATIC_FILES = {"/": "index.html", "/page.js": "page.js", "/views.js": "views.js", "/page.css": "page.css"}
_CONTENT_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}  # of the static files
_CONTENT_TYPES |= {"json": "application/json", "csv": "text/csv"}  # of the results
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_ALLOWED_HOSTS = ("127.0.0.1", "localhost")
_MAX_CONCURRENT_QUERIES = 4


class _Response(NamedTuple):
    body: bytes
    extension: str = "json"
    status: HTTPStatus = HTTPStatus.OK
    is_download: bool = False


class _PassageRequest(msgspec.Struct):
    doc_id: str
    sentence_id: int


class SearchServer(ThreadingHTTPServer):
    def __init__(self, open_corpus: Callable[[], Corpus], port: int) -> None:
        """`open_corpus` is called for each request, so that new books are found without a restart."""
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise ZamlerError(f"cannot listen on port {port} ({error.strerror}); choose another with --port") from error
        self.open_corpus, self.query_semaphore = open_corpus, threading.Semaphore(_MAX_CONCURRENT_QUERIES)
        self.url = f"http://127.0.0.1:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: SearchServer

    def do_GET(self) -> None:
        try:
            response = self._route_request()
        except QueryError as error:
            response = _make_error(HTTPStatus.BAD_REQUEST, error.reason, query=error.query, position=error.position)
        except (ZamlerError, msgspec.ValidationError) as error:
            response = _make_error(HTTPStatus.BAD_REQUEST, str(error).replace("`$.", "`"))
        except Exception:
            log.exception("serve: a request failed")
            response = _make_error(HTTPStatus.INTERNAL_SERVER_ERROR, "the search failed; the server's log says why")
        content_type = f"{_CONTENT_TYPES.get(response.extension, 'text/plain')}; charset=utf-8"
        headers = _SECURITY_HEADERS | {"Content-Type": content_type, "Content-Length": str(len(response.body))}
        if response.is_download:
            headers["Content-Disposition"] = f'attachment; filename="hits.{response.extension}"'
        with suppress(ConnectionError):  # the browser has aborted the request
            self.send_response(response.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body)

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)

    def _route_request(self) -> _Response:
        # The Host check prevents DNS rebinding, and the Sec-Fetch-Site check prevents cross-site requests.
        if self.headers.get("Host", "").partition(":")[0] not in _ALLOWED_HOSTS:
            return _make_error(HTTPStatus.FORBIDDEN, f"open this page as {self.server.url}")
        url = urlsplit(self.path)
        if name := _STATIC_FILES.get(url.path):
            return _Response((resources.files("zamler.web") / "page" / name).read_bytes(), name.rpartition(".")[2])
        if self.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
            return _make_error(HTTPStatus.FORBIDDEN, "other sites may not search here")
        if not (handle_request := _ROUTES.get(url.path)):
            return _make_error(HTTPStatus.NOT_FOUND, "there is no such page")
        fields = {name: values if name == "book" else values[-1] for name, values in parse_qs(url.query).items()}
        with self.server.query_semaphore:
            return handle_request(self.server.open_corpus(), fields)


def _get_tags(corpus: Corpus, fields: dict[str, Any]) -> _Response:
    """Return the description of each tag, as JSON."""
    return _Response(msgspec.json.encode(detect_tagset(corpus.indexed_tags).descriptions))


def _get_search(corpus: Corpus, fields: dict[str, Any]) -> _Response:
    """Return one page of the result of the search in the URL's `fields`, as JSON."""
    request = msgspec.convert({"page": 1, **fields, "format": "json", "limit": PAGE_SIZE}, SearchRequest, strict=False)
    search = request.create_search(corpus)
    rows = request.compute_result(search).to_pylist()
    variants = None if search.variants is None else search.variants.to_pylist()
    summary = {"hits": search.count(), "page_size": PAGE_SIZE, "variants": variants, "notices": search.notices}
    return _Response(msgspec.json.encode(summary | {"rows": rows}))


def _get_passage(corpus: Corpus, fields: dict[str, Any]) -> _Response:
    request = msgspec.convert(fields, _PassageRequest, strict=False)
    return _Response(msgspec.json.encode(corpus.read_passage(request.doc_id, request.sentence_id).to_pylist()))


def _get_export(corpus: Corpus, fields: dict[str, Any]) -> _Response:
    """Return the whole result of the search in the URL's `fields`, as a download."""
    request, output = msgspec.convert({"format": "csv", **fields}, SearchRequest, strict=False), io.StringIO()
    output.write(BYTE_ORDER_MARK if request.format == "csv" else "")
    request.write_result(request.compute_result(request.create_search(corpus)), output)
    return _Response(output.getvalue().encode(), request.format, is_download=True)


def _make_error(status: HTTPStatus, reason: str, **details: object) -> _Response:
    return _Response(msgspec.json.encode({"error": reason, **details}), status=status)


_ROUTES = {"/api/tags": _get_tags, "/api/search": _get_search, "/api/passage": _get_passage, "/export": _get_export}
