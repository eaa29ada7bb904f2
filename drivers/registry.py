"""Find a driver by the name that a rig file gives it."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from drivers.clock import Clock
from drivers.instrument import Instrument, InstrumentSettings
from optics.errors import InputError


@dataclass(frozen=True)
class Registry[Driver: Instrument]:
    """One role's drivers: ours, as `module:Class`, and those under an entry-point group."""

    group: str
    built_in: Mapping[str, str]

    def names(self) -> list[str]:
        return sorted({*self.built_in, *entry_points(group=self.group).names})

    def load(self, driver: str) -> type[Driver]:
        if driver in self.built_in:
            return resolve_name(self.built_in[driver])
        for entry in entry_points(group=self.group, name=driver):
            return entry.load()
        raise InputError(f"unknown driver {driver!r}; choose from {', '.join(self.names())}")

    def parse(self, table: Any) -> InstrumentSettings:
        """Check a rig-file table against the settings of the driver that it names."""
        if isinstance(table, InstrumentSettings):
            return table
        if not isinstance(table, Mapping) or not isinstance(table.get("driver"), str):
            raise InputError(f"needs a driver; choose from {', '.join(self.names())}")
        return self.load(table["driver"]).Settings.model_validate(table)

    def build(self, name: str, settings: InstrumentSettings, clock: Clock) -> Driver:
        return self.load(settings.driver)(name, settings, clock)
