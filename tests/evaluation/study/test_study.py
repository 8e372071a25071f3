"""Drawing up the study, taking answers and reporting them."""

import re
import shutil

import pytest
from starlette.testclient import TestClient

from outfitter.errors import OutfitterError
from outfitter.evaluation.study.answers import Study
from outfitter.evaluation.tables import study_table
from outfitter_serve.study import serve_study, study_app


def client_of(study):
    return TestClient(study_app(study), "http://127.0.0.1")


def offered(client, rater):
    found = re.search(r'name="trial" value="(\d+)"', client.get("/", params={"rater": rater}).text)
    return found and int(found[1])


def test_the_study_is_blind_and_normalises_each_rater(home):
    study = Study(home, queries=6)
    client = client_of(study)
    assert len(study.trials) == 6 * 5
    assert len({trial.tops.index(trial.worn) for trial in study.trials}) > 5
    first = client.get("/", params={"rater": "<i>"}).text
    assert "<i>" not in first
    assert not any(word in first for trial in study.trials for word in (trial.method, *trial.tops))
    assert client.get("/trials/0/tops/0").headers["content-type"] == "image/jpeg"
    assert client.post("/", data={"rater": "a", "trial": 0, "accepted": [99]}).status_code == 404

    # Both raters like all of one method's tops and no other's. The strict one turns down half of the bottoms.
    liked_bottoms = sorted({trial.bottom for trial in study.trials})[:3]
    for rater in ("generous", "strict"):
        for _ in study.trials:
            trial = study.trials[number := offered(client, rater)]
            accepted = [i for i, top in enumerate(trial.tops) if top == trial.worn or trial.method == "craft"]
            accepted *= rater == "generous" or trial.bottom in liked_bottoms
            client.post("/", data={"rater": rater, "trial": number, "accepted": accepted, "nothing": not accepted})
        assert "That was the last one" in client.get("/", params={"rater": rater}).text
    report = Study(home).report()
    assert report["raters"] == 2
    assert report["craft"]["all"]["mean"] == pytest.approx(100, abs=8)
    assert report["random"]["rare"].items() > {"mean": 0, "low": 0, "high": 0}.items()
    assert re.search(r"\nrandom +rare +0% +0% to 0% +\d+ +\d+", study_table(report))


def test_trials_are_drawn_from_readable_pictures(home):
    pictures = sorted(home.added_pictures.iterdir())
    for path in pictures[::7]:
        path.unlink()
    for path in pictures[1::7]:
        path.write_text("no picture")
    trials = Study(home, queries=6).trials
    shown = {article for trial in trials for article in (trial.bottom, *trial.tops)}
    assert len(trials) == 6 * 5
    assert shown.isdisjoint(path.stem for path in pictures[::7] + pictures[1::7])


def test_without_pictures_no_study_is_drawn_up(home):
    shutil.rmtree(home.added_pictures)
    with pytest.raises(OutfitterError, match="pictures"):
        Study(home, queries=6)
    assert not (home.root / "study" / "trials.json").exists()


def test_without_pictures_a_study_is_not_served(study, monkeypatch):
    monkeypatch.setattr("uvicorn.run", lambda *_, **__: pytest.fail("served"))
    shutil.rmtree(study.home.added_pictures)
    with pytest.raises(OutfitterError, match="No trial has all of its pictures"):
        serve_study(study, 0)


def test_a_trial_waits_for_its_missing_picture(study, saved, caplog):
    client, (held, *others) = client_of(study), study.left_for("anna")
    picture = study.home.added_pictures / f"{study.trials[held].tops[2]}.jpg"
    moved = picture.rename(picture.with_suffix(".moved"))
    assert client.post("/", data={"rater": "anna", "trial": held, "accepted": [0]}).status_code == 422
    for number in others:
        assert offered(client, "anna") == number
        reply = client.post("/", data={"rater": "anna", "trial": number, "accepted": [1]})
    assert "Pictures are missing" in reply.text
    assert saved() == [[1], [1]]
    assert caplog.text.count(picture.stem) == 1
    moved.rename(picture)
    assert offered(client, "anna") == held


def test_every_rater_sees_the_pictures_that_the_first_saw(study):
    seen = study.picture(0, 1)
    shutil.rmtree(study.home.added_pictures)
    assert Study(study.home).picture(0, 1) == seen


@pytest.mark.parametrize("sent", [{}, {"accepted": [1], "nothing": True}, {"accepted": [1], "rater": " "}])
def test_an_unclear_answer_is_refused(study, saved, sent):
    assert client_of(study).post("/", data={"rater": "anna", "trial": 0} | sent).status_code == 422
    assert saved() == []


def test_an_answer_may_be_repeated_but_not_changed(study, store, saved):
    store("Anna Li", 0, [1])
    client, sent = client_of(study), {"rater": "anna li", "trial": 0}
    assert client.post("/", data=sent | {"accepted": [1]}).status_code == 200
    assert client.post("/", data=sent | {"accepted": [2]}).status_code == 409
    assert saved() == [[1]]


def test_the_spellings_of_a_name_are_one_rater(study, store):
    store("Zoë Li", 0, [0, 1, 2])
    store("zoë li", 0, [0, 1])
    store("ZOE\N{COMBINING DIAERESIS}  LI", 1, [0])
    assert (study.left_for("Zoë li"), len(study.left_for("Zoe Li"))) == ([2], 3)
    report = study.report()
    assert (report["raters"], report["craft"]["all"]["mean"]) == (1, 100 * (1 + 0.5) / 4)
