import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from estimators.images.methods import select
from estimators.images.pictures import doubled, spectra, squares
from estimators.readings import MissingInputError
from optics.errors import InputError

torch = pytest.importorskip("torch")
networks = pytest.importorskip("estimators.images.networks")


@pytest.mark.parametrize(("channels", "side"), [(1, 1), (11, 4), (16, 4), (24, 5), (30, 6)])
def test_fingerprints_fill_the_smallest_square(channels, side):
    images = squares(np.ones((2, channels)))
    assert images.shape == (2, side, side)
    assert images[0].ravel().tolist() == [1] * channels + [0] * (side**2 - channels)


def test_bicubic_is_pillows_which_has_the_papers_kernel():
    image = np.random.default_rng(0).uniform(1, 2, (6, 6)).astype(np.float32)
    padded = Image.fromarray(np.pad(image, 2, mode="edge"))
    expected = np.asarray(padded.resize((20, 20), Image.Resampling.BICUBIC))[4:-4, 4:-4]
    assert_allclose(doubled(image[None])[0], expected, atol=1e-5)


def test_a_white_images_spectrum_is_one_point_in_the_middle():
    expected = np.zeros((8, 8))
    expected[4, 4] = 1
    assert_allclose(spectra(np.ones((1, 8, 8)))[0], expected, atol=1e-9)


def test_each_axis_averages_the_median_with_its_nearer_neighbour():
    answers = np.array([[[1.0, 9.0, 0.0], [2.0, 0.0, 0.0], [7.0, 8.0, 0.0]]])
    assert select(answers).tolist() == [[1.5, 8.5, 0.0]]


def test_the_networks_have_the_published_sizes():
    dual, plain = networks.DualNetwork(10, 3, 0.3, True), networks.plain_cnn(10, 3, 0.3)
    millions = [sum(p.numel() for p in network.parameters()) / 1e6 for network in (dual, plain)]
    assert np.round(millions, 1).tolist() == [2.7, 1.2]


def test_attention_only_turns_pixels_down_and_alike_within_a_group():
    maps = torch.rand(2, 16, 3, 3, generator=torch.Generator().manual_seed(0)) + 1
    gains = (networks.MultiScaleAttention(16)(maps) / maps).detach().numpy()
    assert ((gains > 0) & (gains < 1)).all()
    assert_allclose(gains[:, ::2], gains[:, 1::2], rtol=1e-5)
    assert gains[0, 0].std() > 0


def test_the_ablation_switches_and_single_heads(survey):
    data = survey.scattered(12)
    full, bare = (
        data.train("dual-cnn", epochs=1, attention=on, bicubic=on) for on in (True, False)
    )
    assert len(bare.weights_) < len(full.weights_)
    chosen = full.predict(data.rss)
    heads = [
        full.set_params(head=head).predict(data.rss) for head in ("spatial", "frequency", "fused")
    ]
    assert_allclose(chosen, select(np.stack(heads, axis=1)), atol=1e-9)


def test_training_stops_early_and_keeps_the_best_epoch(survey):
    data = survey.scattered(30)
    noise = data.with_rss(np.random.default_rng(0).uniform(1, 2, data.rss.shape))
    brief, endless = (noise.train("dnn", epochs=epochs, patience=2) for epochs in (50, 10**9))
    assert_array_equal(brief.predict(data.rss), endless.predict(data.rss))


def test_range_differences_can_carry_the_position(survey):
    data = survey.scattered(60)
    blind = data.with_rss(np.ones_like(data.rss))
    model = blind.train("dnn", range_differences=True, epochs=40, validation=0, gradient_limit=1)
    assert blind.errors_m(model).mean() < 0.3
    with pytest.raises(MissingInputError, match="range_diff_m"):
        model.predict(blind.rss)


def test_too_few_rows_are_refused(survey):
    with pytest.raises(InputError, match="3 or more"):
        survey.scattered(2).train("dual-cnn")
