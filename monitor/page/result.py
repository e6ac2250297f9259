"""A result that can show itself as a page: in a file, or inline in a notebook."""

from abc import ABC, abstractmethod
from html import escape
from os import PathLike
from pathlib import Path

from monitor.errors import MonitorError
from monitor.page.documents import Documents
from monitor.page.shell import offline_page

_FRAME = 'title="threshold-monitor" sandbox="allow-scripts" style="width: 100%; height: 1200px; border: 0"'


class PageResult(ABC):
    @abstractmethod
    def _documents(self) -> Documents: ...

    def to_html(self, path: str | PathLike[str]) -> None:
        """Write the page as one file that opens offline."""
        page = offline_page(self._documents())
        try:
            Path(path).write_bytes(page.encode())
        except OSError as error:
            raise MonitorError(f"--html {path}: {error.strerror}") from None

    def _repr_html_(self) -> str:
        """In a sandboxed frame, so that it shares no style, script or address with the notebook or another result."""
        page = escape(offline_page(self._documents()))
        return f'<iframe {_FRAME} srcdoc="{page}"></iframe>'
