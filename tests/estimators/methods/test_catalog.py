import subprocess
import sys

import pytest

import estimators
from estimators import storage
from estimators.readings import MissingInputError
from optics.errors import InputError, MissingExtraError


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("gp", {}, "unknown method 'gp'; choose from"),
        ("w3nn", {"k": 3}, "no setting 'k'; it has neighbours"),
        ("w3nn", {"neighbours": 0}, "neighbours=0"),
        ("w3nn", {"neighbours": True}, "takes a number"),
        ("nn-logd", {"schedule": "long"}, "'converge' or 'paper'"),
        ("stfi", {"dropout": [0.1, 0.1, 1]}, "less than 1"),
    ],
)
def test_a_bad_name_or_setting_is_named(method, settings, message):
    with pytest.raises(InputError, match=message):
        estimators.make(method, **settings)


@pytest.mark.parametrize(
    ("method", "missing"),
    [
        ("gp-logd", "LEDs' positions"),
        ("lambertian", "LEDs' positions"),
        ("gp-tdoa", "range_diff_m"),
        ("stfi", "sequence"),
    ],
)
def test_a_missing_input_is_named(survey, method, missing):
    data = survey.scattered(40)
    with pytest.raises(MissingInputError, match=missing):
        estimators.make(method).fit(data.rss, data.xyz)


@pytest.mark.parametrize("method", ["nn-logd", "kan-logd", "dual-cnn", "dnn", "stfi"])
def test_a_missing_extra_is_one_line_with_the_install_command(survey, monkeypatch, method):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r'^[^\n]*pip install "\.\[torch\]"$'):
        survey.driven(40).train(method)


@pytest.mark.parametrize(
    ("version", "message"), [((3, 14), r"pip install.*gpflow"), ((3, 15), r"Python 3\.15")]
)
def test_gpflow_says_why_it_is_not_there(survey, monkeypatch, version, message):
    data = survey.scattered(20)
    model = estimators.make("gpflow-absolute")
    monkeypatch.setitem(sys.modules, "gpflow", None)
    monkeypatch.setattr("estimators.extras.version_info", version)
    with pytest.raises(MissingExtraError, match=message):
        model.fit(data.rss, data.xyz)


def test_trained_pipelines_predict_without_torch_or_tensorflow(survey, needs, tmp_path):
    data = survey.scattered(30)
    methods = {"gpflow": {}, "svgp": {}, "nn": {"epochs": 5}, "kan": {"steps": 2}}
    for name, settings in methods.items():
        needs(method := f"{name}-logd")
        description, archive = storage.dump(method, data.train(method, **settings))
        (tmp_path / f"{name}.json").write_text(description)
        (tmp_path / f"{name}.npz").write_bytes(archive)
    script = """
import pathlib, sys
from estimators import storage
for path in pathlib.Path(sys.argv[1]).glob("*.json"):
    print(storage.load(path.read_text(), path.with_suffix(".npz").read_bytes()).predict([0.1] * 5))
assert not {"torch", "kan", "tensorflow", "gpflow"} & set(sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert len(output.splitlines()) == len(methods)
