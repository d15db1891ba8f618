"""Progress with time left: a bar in a terminal or a notebook, and plain lines in a log."""

import sys
from html import escape
from typing import Any

from tqdm import tqdm


class _Lines:
    """Turns a bar that redraws itself into one line an update, for logs and pipes."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr)

    def flush(self) -> None:
        sys.stderr.flush()


class _NotebookBar(tqdm):
    """Plain HTML, as tqdm's own bar needs widgets, which many notebooks lack."""

    _shown: Any = None

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        from IPython.display import HTML, display

        bar = f'<progress value="{self.n}" max="{self.total}"></progress> {escape(str(self))}'
        content = HTML(bar if msg is None else "")  # tqdm passes a message only to clear the bar
        if self._shown:
            self._shown.update(content)
        else:
            self._shown = display(content, display_id=True)
        return False


def progress_bar(description: str, total: int, unit: str, shown: bool) -> tqdm:
    common = {"total": total, "desc": description, "unit": f" {unit}", "leave": False, "disable": not shown}
    in_words = {"bar_format": "{desc}: {n:,} of {total:,}{unit}, {remaining} left", "file": _Lines()}
    if _in_notebook():
        return _NotebookBar(**common, **in_words, delay=0.5, position=0)
    if sys.stderr.isatty():
        return tqdm(**common, delay=0.5)
    # At any other position, a bar within a bar would write codes that move the cursor.
    return tqdm(**common, **in_words, delay=2, mininterval=5, position=0)


def _in_notebook() -> bool:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return hasattr(shell, "kernel")
