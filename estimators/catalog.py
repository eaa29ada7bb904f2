"""Every method by name. Nothing heavy is imported until one is made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from estimators.extras import require_installed
from estimators.settings import checked
from optics.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from estimators.base import Estimator

DEFAULT_METHOD = "field"


@dataclass(frozen=True)
class Method:
    target: str
    """`module:Class`, under `estimators`."""
    summary: str
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """The settings that make the class this method."""
    extra: str | None = None
    """The optional install that training needs."""

    def require_installed(self) -> None:
        """Raise `MissingExtraError` unless this Python has that install."""
        if self.extra:
            require_installed(self.extra)


_REGRESSORS = {
    "gp": ("pipelines:GpPipeline", "Exact Gaussian process", None),
    "gpflow": ("pipelines:GpflowPipeline", "Exact Gaussian process on gpflow", "gpflow"),
    "svgp": ("pipelines:SvgpPipeline", "Sparse Gaussian process on gpflow", "gpflow"),
    "nn": ("pipelines:NnPipeline", "Small neural network", "torch"),
    "kan": ("pipelines:KanPipeline", "Kolmogorov-Arnold network", "torch"),
}
_REPRESENTATIONS = {
    "absolute": "RSS to position",
    "relative": "RSS ratios to position",
    "logd": "log RSS to log distances, then multilateration",
}

METHODS: dict[str, Method] = {
    "field": Method("field:Field", "A learned light field, inverted"),
    "track": Method("track:Track", "The light field in a filter, for a moving receiver"),
    "1nn": Method("neighbours:Neighbours", "The nearest fingerprint", {"neighbours": 1}),
    "w3nn": Method("neighbours:Neighbours", "Three nearest, weighted", {"neighbours": 3}),
    "lambertian": Method("lambertian:Lambertian", "Lambertian ranges, then multilateration"),
    **{
        f"{regressor}-{representation}": Method(
            target, f"{kind}: {mapping}", {"representation": representation}, extra
        )
        for regressor, (target, kind, extra) in _REGRESSORS.items()
        for representation, mapping in _REPRESENTATIONS.items()
    },
    **{
        f"poly{degree}": Method(
            "polynomial:TiltPolynomial",
            f"Degree {degree} polynomial: RSS and tilt to distances, then trilateration",
            {"degree": degree},
        )
        for degree in (1, 2, 3)
    },
    "gp-rss": Method("hybrid:Hybrid", "Gaussian process on normalised RSS", {"use": "rss"}),
    "gp-tdoa": Method("hybrid:Hybrid", "Gaussian process on range differences", {"use": "tdoa"}),
    "gp-hybrid": Method("hybrid:Hybrid", "Chooses between gp-rss and gp-tdoa", {"use": "both"}),
    "dual-cnn": Method("images:DualCnn", "Spatial and FFT fingerprint images", extra="torch"),
    "cnn": Method("images:Cnn", "Convolutional baseline", extra="torch"),
    "dnn": Method("images:Dnn", "Dense baseline", extra="torch"),
    "stfi": Method("stfi:Stfi", "CNN and TCN: RSS sequences to 6-DoF pose", extra="torch"),
    "cnn-lstm": Method("stfi:Stfi", "stfi with an LSTM", {"temporal": "lstm"}, "torch"),
}


def make(method: str, /, leds: ArrayLike | None = None, **settings: Any) -> Estimator:
    """Make an unfitted estimator. `leds` holds the LEDs' positions [LEDs, 3], if known."""
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    entry = METHODS[method]
    model = resolve_name(f"estimators.{entry.target}")(leds=leds, **entry.fixed)
    known = sorted(set(model.get_params(deep=False)) - {"leds"})
    if unknown := sorted(set(settings) - set(known)):
        raise InputError(
            f"{method} has no setting {unknown[0]!r}; it has {', '.join(known) or 'none'}"
        )
    return model.set_params(**checked(type(model), settings))
