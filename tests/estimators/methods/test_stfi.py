import numpy as np
import pytest
from numpy.testing import assert_allclose

import estimators
from estimators.fixes import FixFlag
from estimators.readings import MissingInputError, Readings
from estimators.stfi.windows import Runs
from estimators.torch_training import as_tensor
from optics.pose import wrap_deg

torch = pytest.importorskip("torch")
network = pytest.importorskip("estimators.stfi.network")


@pytest.fixture(scope="module")
def model(survey):
    data = survey.driven(1500, pitch_deg=-20)
    return data.train("stfi", steps=200, window=6, stride=2, kernels=(3,), batch_size=16)


@pytest.fixture(scope="module")
def unseen(survey):
    return survey.driven(60, start_s=170, pitch_deg=-20)


def test_the_stages_have_the_published_parameter_counts():
    stages = (
        network.spatial_stage(16, 0.2, True),
        network.temporal_stage("tcn", (15, 31, 31, 63), 30, 0.1),
        network.fusion_stage(0.1, True),
    )
    counts = [
        sum(
            parameter.numel()
            for layer in stage.modules()
            if not isinstance(layer, torch.nn.BatchNorm1d)
            for parameter in layer.parameters(recurse=False)
        )
        for stage in stages
    ]
    assert counts == [29_888, 1_066_496, 8_646]


@pytest.mark.parametrize(("kernel", "dilation"), [(15, 1), (31, 2), (63, 8)])
def test_the_banded_kernel_is_torchs_depthwise_convolution(kernel, dilation):
    layer = network.Depthwise(kernel, dilation, 30)
    x = torch.randn(2, 30, 128, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.conv1d(
        x.mT, layer.weight[:, None], padding="same", dilation=dilation, groups=128
    )
    assert torch.allclose(layer(x), expected.mT, atol=1e-5)


@pytest.mark.parametrize(
    ("enhanced_yaw", "expected"), [(False, 1 + 0.8 * 2 + 0.1 * 4), (True, 1 + 2.4 * 2 + 0.2 * 4)]
)
def test_the_joint_loss_has_the_papers_weights_and_wraps(enhanced_yaw, expected):
    loss = estimators.make("stfi", enhanced_yaw=enhanced_yaw).joint_loss(np.full(3, 360.0))
    predicted = as_tensor(np.array([[[1, 0, 0, 5, 0, 179], [1, 0, 0, 5, 0, -179]]]))
    true = as_tensor(np.array([[[0, 0, 0, np.nan, 0, 179]] * 2]))
    assert float(loss(predicted, true)) == pytest.approx(expected)


def test_windows_stop_at_another_sequence_or_a_pause():
    readings = Readings.of(np.ones((6, 1)), sequence=[1, 0, 1, 0, 0, 0], time_s=[0, 0, 1, 1, 2, 90])
    windows = Runs.of(readings, interval_s=1.0).windows(np.arange(6), 3)
    assert windows.tolist() == [[1, 1, 1], [1, 1, 3], [1, 3, 4], [5, 5, 5], [0, 0, 0], [0, 0, 2]]


@pytest.mark.parametrize("smooth", [False, True])
def test_it_learns_position_and_attitude_on_a_new_stretch_of_path(model, unseen, smooth):
    fixes = unseen.locate(model.set_params(smooth=smooth))
    model.set_params(smooth=False)
    errors_deg = np.abs(wrap_deg(fixes.attitude_deg - unseen.inputs["attitude_deg"]))
    assert np.linalg.norm(fixes.position - unseen.xyz, axis=1).mean() < 0.4
    assert (np.median(errors_deg, axis=0) < [2, 2, 30]).all()


def test_stepping_gives_the_causal_fixes(model, unseen):
    runs = unseen.take(slice(20)).with_inputs(sequence=np.arange(20) // 10)
    model.reset()
    steps = [model.step(row.rss, **row.inputs) for row in map(runs.take, range(20))]
    assert_allclose([fix.position[0] for fix in steps], runs.locate(model).position, atol=1e-4)


def test_rows_in_no_stated_order_are_refused(model, unseen):
    with pytest.raises(MissingInputError, match="sequence or time_s"):
        model.predict(unseen.rss)


def test_runs_shorter_than_a_window_are_refused(survey):
    with pytest.raises(MissingInputError, match="30 or more rows"):
        survey.driven(29).train("stfi")


@pytest.mark.parametrize(
    ("ablation", "stage"),
    [
        ({"spatial": False}, "spatial"),
        ({"temporal": "none"}, "temporal"),
        ({"fusion": False}, "fusion"),
    ],
)
def test_an_ablation_leaves_at_most_one_linear_layer_of_its_stage(survey, ablation, stage):
    data = survey.driven(8)
    model = data.train("stfi", schedule="paper", epochs=1, window=4, **ablation)
    assert sum(name.startswith(stage) for name in model.weights_) <= 2
    assert (data.locate(model).flags & FixFlag.YAW_UNOBSERVED).all()


def test_without_attitudes_it_gives_position_alone(survey):
    data = survey.driven(8).with_inputs(attitude_deg=None)
    assert data.locate(data.train("cnn-lstm", steps=2, window=4)).attitude_deg is None
