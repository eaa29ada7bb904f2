"""Print what `lab.listing` describes, for people."""

from collections import Counter
from typing import Any

import click

from db.errors import listed
from lab.output import duration, print_table

Description = dict[str, Any]

_LATEST_EVENTS = 10


def print_contents(
    campaigns: list[Description], models: list[Description], studies: list[Description]
) -> None:
    tables = {
        ("Campaign", "Kind", "Data", "Status", "Points", "LEDs", "Created"): [
            [c["name"], c["kind"], c["origin"], c["status"], f"{c['points']:,}", *_tail(c)]
            for c in campaigns
        ],
        ("Model", "Method", "Trained on", "LEDs", "Created"): [
            [m["name"], m["method"], _labelled(m["campaign"], m), *_tail(m)] for m in models
        ],
        ("Study", "Cells", "Created"): [
            [_labelled(s["name"], s), s["cells_done"], _minute(s)] for s in studies
        ],
    }
    for number, header in enumerate(header for header in tables if tables[header]):
        if number:
            click.echo()
        print_table(header, tables[header])


def print_campaign(campaign: Description) -> None:
    extent = campaign["extent_m"]
    spans = extent and zip("xyz", extent["min"], extent["max"], strict=True)
    _print_fields(
        {
            "Campaign": campaign["name"],
            "Kind": campaign["kind"],
            "Data": campaign["origin"],
            "Status": campaign["status"],
            "Created": _minute(campaign),
            "Rig time": campaign["rig_time_s"] and duration(campaign["rig_time_s"]),
            "Points": f"{campaign['points']:,}",
            "Reference visits": campaign["references"],
            "Excluded points": campaign["excluded"],
            "Waveforms": campaign["waveforms"],
            "Drift": campaign["is_drift_corrected"] and "corrected",
            "Extent (m)": spans and ", ".join(f"{a} {lo:.3f} to {hi:.3f}" for a, lo, hi in spans),
            "Inputs": listed(campaign["inputs"]),
            "Paths": _pairs(campaign["paths"]),
            "Settings": _pairs(campaign["settings"]),
            "Instruments": _pairs(campaign["identities"]),
            "Source": campaign["source"],
            "Credit": campaign["credit"],
            "Models": listed(campaign["models"]),
            "Events": _pairs(Counter(event["kind"] for event in campaign["events"])),
        }
    )
    print_table(
        ["LED", "Position (m)", "Tone (Hz)", "Lowest", "Median", "Highest", "Missing", "Flags"],
        map(_led_row, campaign["leds"]),
        title=f"\nReadings, in {campaign['rss_unit'] or 'an unknown unit'}",
    )
    if events := campaign["events"][-_LATEST_EVENTS:]:
        rows = ([event["kind"], event["sampler_index"], event["message"]] for event in events)
        print_table(["Kind", "Point", "Message"], rows, title="\nLatest events")


def print_model(model: Description) -> None:
    _print_fields(
        {
            "Model": model["name"],
            "Method": model["method"],
            "Trained on": _labelled(model["campaign"], model),
            "Created": _minute(model),
            "Training time": duration(model["training_s"]),
            "LEDs": listed(model["led_names"]),
            "RSS unit": model["rss_unit"] or "unknown",
            "Settings": _pairs(model["settings"]) or "the defaults",
            "Format": model["format_version"],
        }
    )


def print_study(study: Description) -> None:
    from lab.studies.results import tables

    _print_fields(
        {
            "Study": _labelled(study["name"], study),
            "Created": _minute(study),
            "Experiments": listed(study["definition"]),
            "Cells": _pairs(Counter(cell["status"] for cell in study["cells"].values())),
        }
    )
    for title, header, rows in tables(study["results"]):
        print_table(header, rows, f"\n{title}")


PRINTERS = {"campaign": print_campaign, "model": print_model, "study": print_study}


def _print_fields(fields: Description) -> None:
    """Print the fields that have a value."""
    shown = {label: value for label, value in fields.items() if value}
    width = max(map(len, shown))
    for label, value in shown.items():
        click.echo(f"{label:{width}}  {value}")


def _led_row(led: Description) -> list[Any]:
    levels = (led[level] for level in ("min", "median", "max"))
    return [
        led["name"],
        led["position"] and ", ".join(f"{metres:g}" for metres in led["position"]),
        led["frequency_hz"] and f"{led['frequency_hz']:.10g}",
        *(None if level is None else f"{level:.4g}" for level in levels),
        led["missing"],
        _pairs({flag: count for flag, count in led["flags"].items() if count}) or None,
    ]


def _pairs(values: Description) -> str:
    return ", ".join(f"{key}={_text(value)}" for key, value in values.items() if value is not None)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return f"({_pairs(value)})"
    return f"[{listed(map(_text, value))}]" if isinstance(value, list) else str(value)


def _labelled(name: str, item: Description) -> str:
    return f"{name} (simulated)" if item["simulated"] else name


def _tail(item: Description) -> tuple[int, str]:
    return len(item["led_names"]), _minute(item)


def _minute(item: Description) -> str:
    return item["created"][: len("2025-01-31T12:00")].replace("T", " ")
