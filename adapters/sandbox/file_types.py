"""What Slack makes of a file's name. A table, since `mimetypes` answers differently from machine to machine."""

from typing import NamedTuple


class FileType(NamedTuple):
    filetype: str
    mimetype: str = "text/plain"
    mode: str = "snippet"


CANVAS = FileType("quip", "application/vnd.slack-docs", "quip")
_BINARY = FileType("binary", "application/octet-stream", "hosted")
_BY_SUFFIX = {
    "canvas": CANVAS,
    "csv": FileType("csv", "text/csv"),
    "diff": FileType("diff"),
    "gif": FileType("gif", "image/gif", "hosted"),
    "gz": FileType("gzip", "application/gzip", "hosted"),
    "html": FileType("html", "text/html"),
    "jpeg": FileType("jpg", "image/jpeg", "hosted"),
    "jpg": FileType("jpg", "image/jpeg", "hosted"),
    "json": FileType("json"),
    "log": FileType("text"),
    "md": FileType("markdown"),
    "patch": FileType("diff"),
    "pdf": FileType("pdf", "application/pdf", "hosted"),
    "png": FileType("png", "image/png", "hosted"),
    "py": FileType("python"),
    "sh": FileType("shell"),
    "sql": FileType("sql"),
    "txt": FileType("text"),
    "webp": FileType("webp", "image/webp", "hosted"),
    "xml": FileType("xml"),
    "yaml": FileType("yaml"),
    "yml": FileType("yaml"),
    "zip": FileType("zip", "application/zip", "hosted"),
}


def file_type(name: str) -> FileType:
    return _BY_SUFFIX.get(name.rpartition(".")[2].lower(), _BINARY)


def is_picture(name: str) -> bool:
    return file_type(name).mimetype.startswith("image/")
