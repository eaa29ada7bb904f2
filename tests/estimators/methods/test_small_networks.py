import numpy as np
import pytest
from numpy.testing import assert_allclose

from estimators.perceptron import Perceptron
from estimators.regressor import Examples
from estimators.spline_network import SplineLayer, SplineNetwork, train_kan
from estimators.torch_training import Plan, as_tensor, import_torch, seeded
from optics.errors import InputError

pytest.importorskip("torch")


def test_the_default_stops_once_converged_and_the_papers_schedule_runs_on(survey):
    data = survey.scattered(60)
    converged = data.train("nn-logd")
    assert [weights.shape for weights in converged.regressor_.weights] == [
        (15, 5),
        (15, 15),
        (5, 15),
    ]
    assert converged.regressor_.steps < 10_000
    assert survey.scattered(50, seed=1).errors_m(converged).mean() < 0.1
    assert data.train("nn-logd", schedule="paper", epochs=7, batch_size=25).regressor_.steps == 21


def test_another_seed_gives_another_network(survey):
    data = survey.scattered(20)
    first, second = (data.train("nn-absolute", epochs=3, seed=seed) for seed in (0, 1))
    assert not np.allclose(first.predict(data.rss), second.predict(data.rss))


@pytest.mark.parametrize("seed", range(6))
def test_a_narrow_network_whose_units_die_starts_again(seed):
    x = np.random.default_rng(0).normal(size=(60, 2))
    examples = Examples.of(x, x[:, ::-1])
    network = Perceptron.of(examples, [3, 2], Plan("converge", 300, 60, 1e-2), seed)
    assert np.linalg.matrix_rank(network._evaluate(examples.x) - network.biases[-1], 0.1) == 2


def test_divergence_is_an_error(survey):
    with pytest.raises(InputError, match="diverged"):
        survey.scattered(20).train("nn-logd", epochs=20, learning_rate=1e30)


def test_the_stored_splines_are_pykans_network_inside_and_outside_the_grid():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 4))
    with seeded(0):
        plan = Plan("converge", 10, 32, 1e-3)
        network, _ = train_kan(Examples.of(x, np.sin(x[:, :2])), [3], [3, 10], 3, plan, 0)
    values = wide = 3 * rng.normal(size=(50, 4))
    for layer in network.act_fun:
        values = SplineLayer.of(layer).evaluate(values)
    assert network.act_fun[0].num == 10
    assert_allclose(values, network(as_tensor(wide).cpu()).detach().numpy(), atol=1e-3)


def test_kan_takes_the_steps_of_plain_adam(monkeypatch):
    torch = import_torch()
    x = np.random.default_rng(0).normal(size=(80, 4))
    examples, plan = Examples.of(x, np.sin(x[:, :2])), Plan("paper", 60, 32, 1e-2)
    ours = SplineNetwork.of(examples, [3], [3], 3, plan, 0).predict(x)
    adam = torch.optim.Adam
    monkeypatch.setattr(torch.optim, "Adam", lambda *given, fused, **keys: adam(*given, **keys))
    assert_allclose(ours, SplineNetwork.of(examples, [3], [3], 3, plan, 0).predict(x), atol=0.01)
