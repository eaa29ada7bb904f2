import numpy as np
import pytest

from optics.errors import InputError
from optics.photometry import read_photometry
from optics.pose import normal_of

IES = """IESNA:LM-63-2002
[MANUFAC] Leuchten Süd
TILT=NONE
1 1000 1 3 2 1 2 0 0 0
1 1 10
0 45 90
0 90
200 100 0
200 50 0
"""
LDT_HEADER = ["Süd", 1, 4, 4, 90, 3, 45, "r", "n", "1", "f", "d", *[10] * 9, 100, 100, 1, 0]
LDT_LAMP = [1, 1, "LED", 1000, 3000, 80, 10, *[0.5] * 10]
LDT_LIGHT = [0, 90, 180, 270, 0, 45, 90, 200, 100, 0, 200, 50, 0]
LDT = "\n".join(map(str, LDT_HEADER + LDT_LAMP + LDT_LIGHT))


def towards(gamma_deg, plane_deg):
    attitudes = np.stack(np.broadcast_arrays(0, 180 - np.asarray(gamma_deg), plane_deg), -1)
    return normal_of(attitudes)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.ies", IES.encode()),
        ("WINDOWS.IES", IES.replace("\n", "\r\n").encode("cp1252")),
        ("old-mac.ies", IES.replace("\n", "\r").encode()),
        ("marked.ies", IES.encode("utf-8-sig")),
        ("1991.ies", IES.replace("IESNA:LM-63-2002", "IESNA91").encode()),
        ("plain.ldt", LDT.encode("cp1252")),
    ],
)
def test_a_file_gives_its_intensities_all_the_way_round(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    directions = towards([0, 45, 45, 45, 45, 45, 120], [0, 0, 90, 180, 270, 315, 0])
    intensity = read_photometry(tmp_path / name).intensity(directions)
    assert intensity == pytest.approx([1, 0.5, 0.25, 0.5, 0.25, 0.375, 0])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("beam.txt", IES, "must end in .ies or .ldt"),
        ("absent.ies", None, "does not exist"),
        ("empty.ies", "", "no TILT= line"),
        ("cut.ies", IES[:-12], "not readable"),
        ("cut.ldt", LDT[:40], "not readable"),
        ("dark.ies", IES.replace("200 100", "0 0").replace("200 50", "0 0"), "no light"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, text, cause):
    if text is not None:
        (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_photometry(tmp_path / name)


def test_every_makers_file_loads(shared):
    directions = towards(np.arange(0, 180)[:, None], np.arange(0, 360, 5))
    for path in (shared / "data" / "photometry").iterdir():
        intensity = read_photometry(path).intensity(directions)
        assert intensity.min() >= 0, path
        assert intensity.max() == pytest.approx(1, abs=0.05), path


@pytest.mark.parametrize("name", ["bega", "avad-linear"])
def test_one_luminaire_is_the_same_in_both_formats(shared, name):
    directions = towards(np.arange(0, 180, 3)[:, None], np.arange(0, 360, 7))
    paths = (shared / "data" / "photometry" / f"{name}.{suffix}" for suffix in ("ies", "ldt"))
    ies, ldt = (read_photometry(path).intensity(directions) for path in paths)
    assert ies == pytest.approx(ldt, abs=0.005)
