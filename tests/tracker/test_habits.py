"""What people expect of a command in a shell, and of a library in a notebook."""

import os
import pty
import sys
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import pytest
from processes import started
from typer.main import get_command

import tracker
from tracker.cli import app
from tracker.showing.progress import progress_bar

ESCAPE = "\x1b"


def in_terminal(line, **settings):
    ours, theirs = pty.openpty()
    printed, settings = b"", {**os.environ, "TERM": "xterm", "NO_COLOR": "", **settings}
    with started(line, stdout=theirs, stderr=theirs, env=settings), os.fdopen(ours, "rb", 0) as screen:
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while more := screen.read(4096):
                printed += more
    return printed.decode()


@pytest.mark.parametrize("name", get_command(app).commands)
def test_every_help_has_an_example(name, cli):
    assert f"Example: tracker {name}" in cli(f"{name} --help").stdout


@pytest.mark.parametrize("line", ["sample --help", "sql 'SELECT 1 AS one'", "sample --wrong"])
def test_only_a_terminal_gets_styles_and_not_with_no_color(line):
    tracker.simulate(runs=1)
    assert ESCAPE in in_terminal(line)
    assert ESCAPE not in in_terminal(line, NO_COLOR="1")
    with started(line) as piped:
        printed = "".join(piped.communicate())
    assert printed and ESCAPE not in printed and "│" not in printed


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("tracker sw", ["sweep"]),
        ("tracker train --ble", ["--blend"]),
        ("tracker train --blend comb", ["combined2", "combined3"]),
        ("tracker invert w", ["wave"]),
    ],
)
def test_the_shell_completes_commands_options_and_names(typed, offered):
    tracker.sweep("wave", model="sine", points=2, plot=False)
    asked = {"_TRACKER_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    with started("", env=os.environ | asked) as process:
        assert process.stdout.read().split() == offered


def test_a_result_shows_in_a_notebook_with_users_text_as_text(cli):
    frame = pd.DataFrame({"<script>": [1, 2], "$y$": [3.0, 4.0]})
    result = tracker.import_runs("d", frame, inputs=["<script>"], outputs=["$y$"], plot=False)
    page = result._repr_html_()
    assert "<table>" in page and "&lt;script&gt;" in page and "<script>" not in page and "$y$" not in page
    assert '<img alt="The plot" src="data:image/png' in tracker.sweep("e", model="sine")._repr_html_()
    assert str(tracker.status()) == cli("status").stdout.rstrip("\n")


def test_progress_is_one_bar_in_a_notebook_and_is_cleared(monkeypatch, capsys):
    shown = []
    handle = SimpleNamespace(update=shown.append)
    display = SimpleNamespace(HTML=str, display=lambda content, **_: shown.append(content) or handle)
    monkeypatch.setitem(
        sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=1))
    )
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    with progress_bar("Simulating", 10, "runs", True) as bar:
        bar.delay = bar.mininterval = 0
        bar.update(4)
    assert shown[0].startswith('<progress value="4" max="10"></progress> Simulating: 4 of 10 runs')
    assert shown[-1] == "" and capsys.readouterr() == ("", "")
