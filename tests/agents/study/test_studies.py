import html
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import agents
import tlenvs
from agents.study.grid import report, summaries, work
from agents.study.grid.work import Training
from agents.study.store import hold

STUDY = {
    "pairs": "TLRooms-layout-v0",
    "methods": ["finetune", "pbrs"],
    "backbones": "q_learning",
    "steps": 120,
    "evaluations": 2,
    "episodes": 1,
}
NASTY = r"<img src=x onerror=alert(1)> 5% & $a_b$ | \input{x} *b* [c](d)"


def run(out, **changes):
    return agents.run_study(STUDY | changes, out, workers=1)


@pytest.fixture
def trained(monkeypatch):
    """The settings of each stack that is trained."""
    seen, perform = [], Training._perform
    monkeypatch.setattr(Training, "_perform", lambda w, p: seen.append(w.settings) or perform(w, p))
    return seen


def test_cells_share_scratch_and_equal_a_single_transfer(tmp_path, trained):
    results = run(tmp_path)
    assert sorted(each.get("method", "") for each in trained) == ["", "finetune", "pbrs"]
    alone = agents.transfer(
        "TLRooms-layout-v0", "pbrs", steps=120, evaluations=2, episodes=1, threads=1
    )
    cell, row = results.finished[1], results.metrics.iloc[1]
    assert (cell.transfer, cell.scratch) == (alone.transfer, alone.scratch)
    assert cell.references == alone.references
    wanted = alone.comparison["accumulated"].gain.scaled(1 / 120)
    assert (row.gain, row.gain_low, row.gain_high) == pytest.approx(wanted)
    frame = results.curves.query("method == 'pbrs' and arm == 'scratch' and seed == 3")
    assert frame["return"].tolist() == alone.scratch.returns[3].tolist()
    record = results.records[cell.cell.transfer[0]]
    assert record["format"] == 1 and record["settings"]["learning_rate"] == 0.5
    assert record["versions"]["torch"] and record["hardware"]["device"] == "cpu"


def test_a_change_reruns_only_what_it_touches(tmp_path, trained):
    run(tmp_path)
    trained.clear()
    run(tmp_path)
    assert not trained
    run(tmp_path, settings={"potential_scale": 0.5})
    assert [each["method"] for each in trained] == ["pbrs"]
    trained.clear()
    assert run(tmp_path, seeds=6).metrics.seeds.tolist() == [6, 6]
    assert [each["seeds"] for each in trained] == [(5,)] * 3


def test_a_dry_run_lists_what_cannot_apply_and_writes_nothing(tmp_path):
    study = STUDY | {"methods": ["pbrs", "kickstart"], "sweep": {"potential_scale": [1, 2]}}
    preview = agents.preview_study(study, tmp_path / "out")
    assert "pbrs on q_learning, 2 cells" in str(preview)
    assert "kickstart: kickstart runs on sac" in str(preview)
    assert (preview.runs_left, preview.seconds > 0) == (4, True)
    assert not list(tmp_path.iterdir())


def failing(how):
    def phases(context):
        if context.stack.size > 1:
            how()
        return [context.on_target(context.backbone())]

    return agents.Method("broken", "Mine", ("policy",), ("q_learning",), phases)


@pytest.mark.parametrize(("workers", "how"), [(1, lambda: 1 / 0), (2, lambda: os._exit(3))])
def test_a_failed_cell_is_reported_and_stops_nothing_else(tmp_path, workers, how):
    study = STUDY | {"methods": [failing(how), "finetune"]}
    with pytest.warns(UserWarning, match="1 cells failed, such as broken on TLRooms"):
        results = agents.run_study(study, tmp_path, workers=workers)
    assert results.metrics.method.tolist() == ["finetune"]
    assert results.problems[["method", "status"]].values.tolist() == [["broken", "failed"]]
    assert agents.preview_study(study, tmp_path).runs_left == 1
    with pytest.warns(UserWarning, match="1 cells failed"):  # Also when it is all that is left.
        agents.run_study(study, tmp_path, workers=workers)


def test_a_method_that_cannot_be_built_fails_alone(tmp_path):
    broken = agents.Method("broken", "Mine", ("policy",), ("q_learning",), lambda context: 1 / 0)
    with pytest.warns(UserWarning, match="broken on TLRooms.*ZeroDivisionError"):
        assert run(tmp_path, methods=[broken, "finetune"]).metrics.method.tolist() == ["finetune"]


def test_own_methods_of_one_name_share_no_results_in_a_sequence():
    methods = [{"name": failing(how), "label": how.__name__} for how in (lambda: 1, run)]
    study = STUDY | {"pairs": [], "sequences": "RoomsGoals", "methods": methods}
    first, second = agents.preview_study(study).cells
    assert first.transfer and not {*first.transfer} & {*second.transfer}


def test_a_folder_in_use_or_with_other_files_is_refused(tmp_path):
    with hold(tmp_path), pytest.raises(ValueError, match="another run is writing"):
        run(tmp_path)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ValueError, match="would be lost"):
        run(tmp_path)


def test_each_seed_can_have_its_own_teacher(tmp_path, trained):
    results = run(tmp_path, knowledge={"train": 60, "per_seed": True}, seeds=2, keep="bundles")
    teachers = [each for each in trained if each.get("role") == "teacher"]
    assert len(teachers) == 2 and not {0, 1} & {each["seeds"][0] for each in teachers}
    for cell in results.cells:
        assert len({results.records[key]["settings"]["knowledge"] for key in cell.transfer}) == 2
    assert results.bundle(results.cells[0], 1).source_steps == 60 + 120


def test_each_sweep_gives_its_metric(tmp_path):
    methods = [
        {"name": "finetune", "knowledge": ["expert", {"train": 30}]},
        {"name": "pbrs", "sweep": {"learning_rate": [0.5, 0.01]}},
        {"name": "prq", "sweep": {"teachers": [1, 3, 4]}},
    ]
    results = run(tmp_path, pairs={"id": "RoomsLibrary", "threshold": -5}, methods=methods, seeds=2)
    ends = results.metrics.query("method == 'pbrs'").asymptotic
    assert summaries.sensitivity(results).variance.tolist() == pytest.approx([ends.var()])
    assert summaries.necessary_amount(results).level.tolist() == [1, 3]
    assert results.problems.reason.tolist() == ["teachers=4, but there are 3"]
    expert = tlenvs.pair("RoomsLibrary").knowledge().original.record().returns.mean()
    low, high = summaries.necessary_quality(results).level
    assert low < high == pytest.approx(expert)


def test_teachers_of_equal_quality_keep_their_own_rows(tmp_path):
    expert = tlenvs.pair("TLRooms-layout-v0").knowledge().original
    twins = [{"of": expert, "label": label} for label in "ab"]
    results = run(tmp_path, methods="finetune", knowledge=twins, seeds=1)
    assert summaries.necessary_quality(results).knowledge.tolist() == ["a", "b"]


def test_noise_on_stored_demonstrations_is_refused(tmp_path):
    expert = tlenvs.pair("TLRooms-layout-v0").knowledge().original
    held = {"of": expert.replace(demonstrations=expert.record()), "label": "held"}
    method = {"name": "rled", "backbones": "lspi", "sweep": {"demonstration_noise": [0, 0.9]}}
    clean, noisy = run(tmp_path, methods=method, knowledge=held, seeds=1).cells
    assert clean.transfer and "is for recording a policy" in noisy.refusal


def test_a_report_shows_each_baseline_and_leaves_no_outdated_file(tmp_path):
    methods = ["finetune", {"name": "pbrs", "settings": {"learning_rate": 0.1}}]
    results = run(tmp_path, methods=methods, seeds=1)
    curves = [figure for _, (_, figure) in report._figures(results)][-1]
    assert sum("scratch" in text.get_text() for text in curves.legends[0].get_texts()) == 2
    (tmp_path / "tables").mkdir()
    for name in ("sensitivity.tex", "mine.tex"):
        (tmp_path / "tables" / name).write_text("earlier")
    results.records[results.cells[0].transfer[0]]["versions"]["torch"] = "0.1"
    assert "several versions of torch: 0.1, " in results.report().read_text()
    left = {path.stem for path in tmp_path.glob("tables/*.tex")}
    assert left == {"metrics", "overall", "mine"}


def test_fine_tuning_forgets_over_a_sequence(tmp_path):
    settings = {"steps": 4000, "evaluations": 1, "seeds": 1, "settings": {"envs": 8}}
    results = run(tmp_path, pairs=[], sequences="RoomsGoals", methods="finetune", **settings)
    returns = np.array(results.records[results.cells[0].transfer[0]]["returns"])
    table = summaries.forgetting(results)
    assert table.forgotten.tolist() == (returns.diagonal() - returns[-1])[:3].tolist()
    assert table.forgotten.max() > 1


def test_a_sequence_can_keep_only_its_latest_teachers(tmp_path, monkeypatch):
    homes, plan_arms = [], work.plan_arms

    def watched(pair, method, knowledge, **rest):
        homes.append([pair.sources.index(bundle.domain) for bundle in knowledge])
        return plan_arms(pair, method, knowledge=knowledge, **rest)

    monkeypatch.setattr(work, "plan_arms", watched)
    study = {"pairs": [], "sequences": "RoomsGoals", "methods": "prq", "seeds": 1}
    results = run(tmp_path, sweep={"teachers": [1, 2, 4]}, **study)
    assert sorted(homes) == [[0]] * 4 + [[0, 1]] * 2
    assert [cell.point["teachers"] for cell in results.cells] == [1, 2, 4]
    assert results.cells[2].refusal == "teachers=4, but there are at most 3"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pairs: TLRooms-v0\nmetods: pbrs\nsteps: 9", r"line 2.*Did you mean 'methods'"),
        ("pairs: TLRooms-v0\nmethods: pbrs\nsteps: -1", r"line 3.*greater than 0"),
        ("pairs: TLRooms-v0\nmethods: pbrs", "steps is missing"),
        ("pairs: TLRoms-v0\nmethods: pbrs\nsteps: 9", "Did you mean 'TLRooms-v0'"),
        ("pairs: TLRooms-v0\nmethods: pbrz\nsteps: 9", "Did you mean 'pbrs'"),
        ("pairs: TLRooms-v0\nmethods: [pbrs, pbrs]\nsteps: 9", "twice"),
        ("pairs: TLRooms-v0\nmethods: pbrs\nsteps: 9\nsweep: {gama: [1]}", "Did you mean 'gamma'"),
        ("pairs: TLRooms-v0\nmethods: pbrs\nsteps: 9\nsweep: {gamma: [1, 2]}", "gamma=2"),
        ("pairs: TLRooms-v0\nmethods: pbrs\nsteps: 9\nsweep: {teachers: [1]}", "take several"),
        ("pairs: TLRooms-v0\nmethods: pbrs\nsteps: 9\nknowledge: absent.zip", "absent.zip"),
        (
            "pairs: TLRooms-v0\nmethods: pbrs\nsteps: 9\nknowledge: {per_seed: true}",
            "line 4.*add train",
        ),
        (
            "pairs: TLRooms-v0\nmethods: pbrs\nsteps: 9\nknowledge: {of: medium, train: 5}",
            "either of or train",
        ),
        ("- 1", "must be a table"),
    ],
)
def test_mistakes_in_the_file_are_named_before_anything_is_written(tmp_path, text, cause):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises((ValueError, FileNotFoundError), match=cause):
        agents.run_study(tmp_path / "study.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_first_format_still_opens():
    results = agents.load_study(Path(__file__).with_name("study-format-1"))
    assert results.metrics.method.tolist() == ["finetune"]
    assert results.curves.query("arm == 'transfer'").step.tolist() == [0, 60, 120] * 5


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    pairs = {"id": "TLRooms-init-v0", "label": NASTY}
    methods = [{"name": "finetune", "label": "=cmd|x"}, "kickstart"]
    return run(tmp_path_factory.mktemp("study"), name=NASTY, pairs=pairs, methods=methods).report()


def test_users_names_stay_text_in_every_format(reported):
    folder = reported.parent
    assert "<img src=x" not in reported.read_text() and html.escape(NASTY) in reported.read_text()
    assert (
        r"5\% \& \$a\_b\$ \textbar{} \textbackslash{}input\{x\}"
        in (folder / "tables/metrics.tex").read_text()
    )
    assert r"\| \\input\{x\} \*b\* \[c\](d)" in (folder / "tables/metrics.md").read_text()
    assert ",'=cmd|x," in (folder / "metrics.csv").read_text()
    figures = sorted(path.name for path in folder.glob("figures/*.pdf"))
    assert [name.partition("-img")[0] for name in figures] == [
        "curves-1",
        "heat-map.pdf",
        "profiles.pdf",
    ]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_in_a_browser(reported, tmp_path):
    """The page's own policy forbids scripts, so a page around it looks in."""
    (tmp_path / "probe.html").write_text(
        f"<iframe src='{reported.as_uri()}' width=400 onload=\"const d = this.contentDocument;"
        " document.body.textContent = JSON.stringify({title: d.querySelector('h1').textContent,"
        " drawn: [...d.images].map(i => i.naturalWidth > 0), cells: d.querySelectorAll("
        "'#metrics tbody tr').length, fits: d.documentElement.scrollWidth <= 400})\"></iframe>"
    )
    flags = "--headless --no-sandbox --disable-gpu --allow-file-access-from-files --dump-dom"
    offline = "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"
    command = ["chromium", *flags.split(), *offline, f"--user-data-dir={tmp_path / 'profile'}"]
    page = subprocess.run([*command, tmp_path / "probe.html"], capture_output=True, text=True)
    seen = json.loads(html.unescape(page.stdout.partition("<body>")[2].partition("</body>")[0]))
    assert seen == {"title": NASTY, "drawn": [True] * 3, "cells": 1, "fits": True}
