"""The study file. docs/studies.md explains each key."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidationInfo,
    model_validator,
)

import estimators
from estimators.settings import Seed
from lab.rigfile import parse_toml, read_text
from optics.errors import InputError
from optics.settings import Name, Table, Vector3

PRESETS = ("warehouse", "hybrid", "tilt", "radio", "agv")
MAX_CELLS = 100_000
MAX_SAMPLES = 2_000_000
CROSS_VALIDATION = "cross-validation"

Size = Annotated[int, Field(ge=1, le=MAX_SAMPLES)]
Sigmas = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]
Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class Source(Table):
    """A stored campaign, or poses or paths at which to read the simulated room."""

    campaign: str | None = None
    paths: Annotated[tuple[str, ...], Listed] = ()
    samples: Size | None = None
    sampler: Literal["halton", "grid"] = "halton"
    points: Size = 1000
    corners: bool = False
    attitudes_deg: tuple[Vector3, ...] = Field((), max_length=1000)
    attitude_sigma_deg: Sigmas = (0.0, 0.0, 0.0)
    height_sigma_m: NonNegativeFloat = 0.0
    share: Annotated[PositiveFloat, Field(le=1)] = 1.0
    imu_bias_deg: Vector3 = (0.0, 0.0, 0.0)
    imu_sigma_deg: Sigmas = (0.0, 0.0, 0.0)
    noisy: bool = True

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"campaign": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.campaign is not None and self != Source.model_construct(campaign=self.campaign):
            raise ValueError("the other keys describe simulated poses, not a stored campaign")
        moving = {"paths", "samples"}
        changed = {key for key, value in self if value != Source.model_fields[key].default}
        if self.samples and not self.paths:
            raise ValueError("samples goes with paths; poses are counted by points")
        if self.paths and (still := changed - moving - {"imu_bias_deg", "imu_sigma_deg", "noisy"}):
            raise ValueError(f"{min(still)} describes still poses, so it cannot go with paths")
        return self


def _by_name(tests: Any) -> Any:
    names = [tests] if isinstance(tests, str) else tests
    return {str(name): name for name in names} if isinstance(names, list) else tests


def _counted(seeds: Any) -> Any:
    if not isinstance(seeds, int | list | tuple) or isinstance(seeds, bool):
        raise ValueError(f"give a count or a list of whole numbers, not {seeds!r}")
    return list(range(min(seeds, MAX_CELLS + 1))) if isinstance(seeds, int) else seeds


class Experiment(Table):
    methods: Annotated[tuple[str, ...], Listed, Field(min_length=1)]
    sizes: Annotated[tuple[Size, ...], Listed] = ()
    seeds: Annotated[tuple[Seed, ...], BeforeValidator(_counted), Field(min_length=1)] = (0, 1, 2)
    noise: Annotated[tuple[NonNegativeFloat, ...], Listed, Field(min_length=1)] = (0.0,)
    settings: dict[str, Annotated[list[dict[str, Annotated[list[Any], Listed]]], Listed]] = Field(
        {}
    )
    preset: str | None = None
    rig: str | None = None
    simulation: dict[str, Any] = Field({})
    train: Source = Source()
    tests: Annotated[dict[Name, Source], BeforeValidator(_by_name)] = Field({})
    cv: bool = False
    subset: Literal["spread", "first"] = "spread"
    include_trained: bool = False
    bound: bool = False

    def variants(self, method: str) -> list[dict[str, Any]]:
        """Return each combination of a method's settings."""
        from sklearn.model_selection import ParameterGrid

        return list(ParameterGrid(self.settings.get(method, [{}])))

    @property
    def sources(self) -> list[Source]:
        return [self.train, *self.tests.values()]

    @property
    def test_names(self) -> list[str]:
        return [*self.tests, *[CROSS_VALIDATION] * (self.cv or not self.tests)]

    @property
    def cell_count(self) -> int:
        from sklearn.model_selection import ParameterGrid

        variants = sum(len(ParameterGrid(self.settings.get(m, [{}]))) for m in self.methods)
        axes = len(self.seeds) * len(self.noise) * len(self.test_names)
        return variants * max(len(self.sizes), 1) * axes

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.preset and self.rig:
            raise ValueError("give a preset or a rig, not both")
        if self.simulation and not self.preset:
            raise ValueError("simulation changes a preset; a rig file has its own [simulation]")
        is_simulated = any(s.campaign is None for s in self.sources)
        if is_simulated and not (self.preset or self.rig):
            raise ValueError("train and tests must name campaigns, unless there is a preset or rig")
        for key in ("methods", "sizes", "seeds", "noise"):
            if len(set(values := getattr(self, key))) < len(values):
                raise ValueError(f"{key} has a value twice")
        if CROSS_VALIDATION in self.tests:
            raise ValueError(f"a test cannot be named {CROSS_VALIDATION}; set cv = true for that")
        if unused := sorted(self.settings.keys() - set(self.methods)):
            raise ValueError(f"there are settings for {unused[0]}, which is not among the methods")
        if self.cell_count > MAX_CELLS:
            raise ValueError(f"it has over {MAX_CELLS:,} cells; split it into several studies")
        for method in self.methods:
            for settings in self.variants(method):
                estimators.make(method, None, **settings)
        return self


class Study(Table):
    """Keys at the top of the file are one experiment, or the defaults of several."""

    experiments: dict[Name, Experiment]

    @model_validator(mode="before")
    @classmethod
    def _spread_defaults(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        context = info.context or {}
        is_full, overrides = context.get("is_full", False), context.get("overrides", {})
        defaults = dict(table)
        experiments = defaults.pop("experiments", {"results": {}})
        if not isinstance(experiments, dict) or not experiments:
            raise ValueError("write each experiment as a table, such as [experiments.sizes]")
        defaults = _sized(defaults, is_full)
        return {
            "experiments": {
                name: defaults | _sized(own, is_full) | overrides if isinstance(own, dict) else own
                for name, own in experiments.items()
            }
        }


def load_study(source: str, is_full: bool = False, **overrides: Any) -> tuple[Study, Path]:
    """Read a study file or a preset, and return it with the folder that its paths start from."""
    path = Path(source)
    if path.is_file():
        text = read_text(path)
    elif source in PRESETS:
        text = files(__package__).joinpath("presets", f"{source}.toml").read_text(encoding="utf-8")
    else:
        raise InputError(f"{source} is neither a file nor one of the presets {', '.join(PRESETS)}")
    context = {"is_full": is_full, "overrides": overrides}
    return parse_toml(Study, text, source, context), path.parent


def _sized(table: dict[str, Any], is_full: bool) -> dict[str, Any]:
    quick = dict(table)
    full = quick.pop("full", {})
    if not isinstance(full, dict):
        raise ValueError("full must be a table of the keys that --full changes")
    return _merged(quick, full) if is_full else quick


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}
