import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from release_snapshot import assert_released_keys

from tracker.learn.inverse import amf
from tracker.sim.registry import MODELS
from tracker.studies.demonstration import plan


def test_the_study_compares_every_method_on_fresh_runs(cli, rows, monkeypatch, brief_fits, select_size):
    if select_size(short=True, long=False):
        monkeypatch.setattr(amf.Sizes, "of", lambda rows: amf.Sizes(430, 330, knots=10))
        model = MODELS[plan.CLOSE_LOOK]
        resolve = model.resolve
        monkeypatch.setattr(type(model), "resolve", lambda _, given: resolve({"steps": 20, **given}))
    tiny = replace(plan.QUICK, points=200, targets=10, epochs=2, sizes=(180,), cloud=10)
    monkeypatch.setattr(plan, "QUICK", replace(tiny, models=("arm", plan.CLOSE_LOOK)))
    result = json.loads(cli("study demonstration --quick --workers 1 --json").stdout)
    assert_released_keys("study demonstration", result)

    arm = result["output_difference"]["arm"]
    assert set(arm) == {"default", "nearest", "amf+", "random", "fm", "rm", "rm_fm", "variational"}
    assert arm["default"]["10"] < arm["default"]["0"] < arm["rm_fm"]["0"]
    assert arm["random"]["10"] < arm["random"]["1"] == arm["random"]["0"]
    assert result["noise_floor"]["arm"] == 0 < result["noise_floor"][plan.CLOSE_LOOK]
    purposes = dict(rows("SELECT purpose, count(*) FROM runs GROUP BY ALL"))
    assert (
        set(purposes) == {"sweep", "search", "scoring"} and sum(purposes.values()) == result["runs_simulated"]
    )

    page = Path(result["report"]).read_text(encoding="utf-8")
    assert page.count("data:image/png") == 4 and "quick trial" in page and "problem set B" in page
    assert not re.search(r"\b(nan|inf)\b|https?://", re.sub(r'src="data:.*?"', "", page))


@pytest.mark.parametrize("option", ["--model fire", "--set agents=5"])
def test_the_study_takes_no_other_world(cli, option):
    assert "as the paper has it" in cli(f"study demonstration {option}").stderr
