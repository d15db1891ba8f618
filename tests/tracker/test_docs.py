"""The manual's examples run, at a small size."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

import tracker
from tracker.cli import app
from tracker.sampling import blends, conditions

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
COMMANDS = get_command(app).commands
SMALLER = {
    "sample": "--starts 4",
    "train": "--test-starts 4 --runs 2 --epochs 1 --no-precise",
    "sweep": "--points 40",
}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)
    assert found
    return found


@pytest.fixture
def run(cli, monkeypatch, brief_fits):
    """Runs the tracker commands of some examples, and gives what each printed."""
    monkeypatch.setitem(conditions.SPLITS, "train", conditions.Split(40, 4))
    monkeypatch.setitem(blends.NAMED, "combined3", "trajectory:30,informed_random:10,near_extremes:30")

    def run(*blocks):
        printed = []
        for line in re.findall(r"^tracker (.*?)(?: +#.*)?$", "".join(blocks), re.MULTILINE):
            # A user's model gets new seeds with each library version, so it needs the manual's own size.
            is_user_model = re.search(r"--model \S+:", line)
            result = cli(line if is_user_model else f"{line} {SMALLER.get(line.split()[0], '')}")
            assert result.exit_code == 0, (line, result.stderr)
            printed.append(result.stdout)
        return printed

    return run


def test_every_command_in_the_manual_and_the_help_is_well_formed():
    texts = [*map(text_of, PAGES), *(each.help.replace("Example: ", "") for each in COMMANDS.values())]
    for text in texts:
        text = text.replace("\\\n", "")
        for line in re.findall(r"^tracker ([a-z]+ .*)", text, re.M) + re.findall(r"`tracker (.*?)`", text):
            name, *words = shlex.split(line, comments=True)
            known = {option for each in getattr(COMMANDS.get(name), "params", []) for option in each.opts}
            if name in COMMANDS:
                assert {word for word in words if word.startswith("--")} <= known | {"--no-precise"}, line
            else:
                assert name in ("COMMAND", "--install-completion") or not line.count("--"), line


def test_every_link_leads_somewhere():
    for page, path in PAGES.items():
        for file, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
            assert (path.parent / file).exists(), (page, file)
            if heading:
                titles = re.findall(r"^#+ (.*)", text_of(Path(file).name or page), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles]
                assert heading in anchors, (page, file, heading)


def test_the_reference_has_every_command_option_and_function():
    page = text_of("reference.md")
    shared = page.partition("## Shared options")[2].partition("\n## ")[0]
    for name, command in COMMANDS.items():
        [row] = re.findall(rf"^\| `{name}\b.*", page.partition("## Shared options")[0], re.MULTILINE)
        options = {each.opts[0] for each in command.params if each.opts[0].startswith("--")}
        assert (
            options - set(re.findall(r"--[a-z-]+", shared)) <= set(re.findall(r"--[a-z-]+", row)) <= options
        )
    assert all(re.search(rf"`(tracker\.)?{name}\b", page) for name in tracker.__all__)


def test_the_python_example():
    exec(examples("reference.md", "python")[0], names := {})
    assert names["origin"]["mean_time"][0] > 0
    assert set(names["times"]["purpose"]) == {"train", "test", "simulate"}


def test_the_main_job_and_the_best_blend(run):
    assert "combined3 gat" in run(examples("README.md", "sh")[0])[-1]
    Path("world.toml").write_text(examples("learning.md", "toml")[0])
    compared = run(*examples("learning.md", "sh"))[-1]
    assert "agents=30" in compared and compared.count(" gat ") == 4


def test_the_sql_examples(run):
    run("tracker sample --condition random")
    assert all(len(each.splitlines()) > 2 for each in run(*examples("store.md", "sh")))


def test_the_file_examples(cli):
    Path("world.toml").write_text(examples("hub-swarm.md", "toml")[0])
    Path("starts.csv").write_text(examples("hub-swarm.md", "csv")[0])
    assert "agents=30" in cli("simulate --config world.toml").stdout
    assert "agents=2" in cli("simulate starts.csv").stdout


@pytest.mark.parametrize("page", ["own-models.md", "sweeps.md", "importing.md"])
def test_the_dataset_examples(page):
    exec(examples(page, "python")[0], {"__name__": "__main__"})
    [dataset] = tracker.datasets()
    assert dataset.to_frame()[dataset.outputs[0]].std() > 0


def test_the_demonstration_examples(cli, run):
    exec(examples("demonstrations.md", "python")[0], names := {})
    assert set(names["best"]) == {"a", "b"} and len(names["table"]) > 1
    Path("targets.csv").write_text(examples("demonstrations.md", "csv")[0])
    assert "2 of 2 targets" in cli("invert arm --targets targets.csv").stdout
    checked = run(*examples("demonstrations.md", "sh"))[-1]
    assert "For burnt = 0.65" in checked and "Simulated 20 runs" in checked


def test_the_sweep_commands(run):
    shutil.copy(ROOT / "examples" / "mesa_model.py", ".")
    printed = run(*examples("sweeps.md", "sh"), *examples("own-models.md", "sh"))
    assert all(len(each.splitlines()) > 3 for each in printed) and "For heard = 0.5" in printed[-1]


def test_from_a_netlogo_file_to_parameters(run):
    densities = np.repeat(range(40, 81, 2), 3)
    lines = [
        f"{number},{each},9,{100 / (1 + np.exp(12 - each / 5))}" for number, each in enumerate(densities)
    ]
    Path("fire-table.csv").write_text("\n".join(["[run number],density,[step],percent-burned", *lines]))
    *_, candidates, means = run(examples("importing.md", "sh")[-1])
    assert float(candidates.splitlines()[2].split()[1]) == pytest.approx(63.1, abs=1)
    assert ["60", "50"] in [line.removesuffix(".0").split() for line in means.splitlines()]


def test_the_job_array(run):
    line = examples("clusters.md", "sh")[-1].replace("$SLURM_ARRAY_TASK_ID/100", "{}/2")
    run(line.format(1), line.format(2), "tracker merge")
    assert tracker.dataset("forest").runs == 40


def test_the_upkeep_commands(run):
    run("tracker sample --condition random\n", *examples("upkeep.md", "sh"))
    assert {"runs.parquet", "labels.csv", "slow.csv", "tables"} <= {path.name for path in Path().iterdir()}
