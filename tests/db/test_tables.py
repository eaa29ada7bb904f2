import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from db import Led
from db.tables import TableOptions, limits, read_fingerprints, read_leds, read_table, text
from optics.errors import InputError

CLEAN = "x,y,z,rss_a,rss_b\n1.5,-2.25,0.5,0.125,3\n2.5,0.75,0.5,0.25,4\n"
XYZ = [[1.5, -2.25, 0.5], [2.5, 0.75, 0.5]]
RSS = [[0.125, 3], [0.25, 4]]
HEADER, BODY = CLEAN.split("\n", 1)
FRAME = pd.DataFrame(np.hstack([XYZ, RSS]), columns=HEADER.split(","))

SPELLINGS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": FRAME.to_csv(decimal=",", index=False),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "title": "Room 4, second run, 2025\n\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "header case": CLEAN.upper().replace("_", " "),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "index": FRAME.to_csv(),
    "other order": FRAME.iloc[:, ::-1].to_csv(index=False),
    "bare LED names": CLEAN.replace("rss_", ""),
    "notes": FRAME.assign(note=["by the door, left", "two\nlines"]).to_csv(index=False),
    "units in headers": "x (mm),y [cm],z_m,rss_a (mV),rss_b (mV)\n"
    "1500,-225,0.5,125,3000\n2500,75,0.5,250,4000",
    "units row": f"{HEADER}\nmm,mm,mm,-,-\n1500,-2250,500,0.125,3\n2500,750,500,0.25,4",
}


def assert_clean(path, **options):
    read = read_fingerprints(path, TableOptions(**options), led_names=["a", "b"])
    assert (read.room_xyz_m.tolist(), read.rss.tolist()) == (XYZ, RSS)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_as_people_save_it(saved, spelling):
    assert_clean(saved(SPELLINGS[spelling]))


def test_excels_unicode_text(saved):
    assert_clean(saved(SPELLINGS["tabs"], encoding="utf-16"))


def test_a_workbook_with_a_title_and_several_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="notes", index=False, header=False)
        FRAME.to_excel(book, sheet_name="one", startrow=2, startcol=1)
        book.sheets["one"]["A1"] = "Room 4"
    assert_clean(path)
    with pd.ExcelWriter(path, mode="a") as book:
        (FRAME * 2).to_excel(book, sheet_name="two")
    with pytest.raises(InputError, match="--sheet"):
        assert_clean(path)
    assert_clean(path, sheet="one")


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        (FRAME.to_dict("list"), {}),
        ({"data": FRAME.to_dict("list")}, {}),
        ({"pos": XYZ, "rss": RSS, "led_names": ["a", "b"]}, {}),
        ({"data": FRAME.to_numpy()}, {"columns": ("x", "y", "z", "LEDS")}),
    ],
)
def test_matlab_files(tmp_path, variables, options):
    savemat(tmp_path / "data.mat", variables)
    assert_clean(tmp_path / "data.mat", **options)


def test_matlab_matrices_may_have_a_column_for_each_point(tmp_path):
    xyz, rss = np.arange(15.0).reshape(3, 5), np.arange(10.0).reshape(2, 5)
    savemat(tmp_path / "data.mat", {"rss": rss, "xyz": xyz})
    read = read_fingerprints(tmp_path / "data.mat")
    assert np.array_equal(np.hstack([read.room_xyz_m, read.rss]).T, np.vstack([xyz, rss]))


def test_order_decides_only_when_the_user_says_so(saved):
    with pytest.raises(InputError, match=r"no header.*--columns"):
        assert_clean(saved(BODY))
    assert_clean(saved(BODY), columns=("x", "y", "z", "LEDS"))
    with pytest.raises(InputError, match="no column for the LEDs a, b"):
        assert_clean(saved(f"x,y,z,rss_1,rss_2\n{BODY}"))


def test_row_numbers_are_not_taken_for_an_led(saved):
    path = saved("".join(f"{n},0.5,1.5,2.5\n" for n in range(9)))
    with pytest.raises(InputError, match="counts the rows"):
        read_fingerprints(path, TableOptions(columns=("LEDS", "x", "y")))
    read = read_fingerprints(path, TableOptions(columns=("index", "LEDS", "x", "y")))
    assert read.rss.tolist() == [[0.5]] * 9


def test_an_empty_reading_is_no_reading(saved):
    read = read_fingerprints(saved("rss_a,rss_b\n1,\nn/a,2\n"))
    np.testing.assert_array_equal(read.rss, [[1, np.nan], [np.nan, 2]])
    assert np.isnan(read.room_xyz_m).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        (HEADER, "no rows"),
        (CLEAN.replace("0.25", "#DIV/0!"), "line 3: '#DIV/0!' in the column 'rss_a'"),
        (CLEAN.replace("0.25", "inf"), "line 3.*infinite"),
        (CLEAN + "\n1,2,0,1\n", "line 5.*4 cells"),
        (CLEAN.replace(".", ","), "decimal commas"),
        (CLEAN.replace(",4", ',"1,234"'), "decimal or thousands"),
        (CLEAN.replace("rss_b", "rss_a"), "rename or remove"),
        (CLEAN.replace("x,", "x (furlongs),"), "unit"),
        (CLEAN + "Total,1,1,1,1\n", "line 4.*sums up"),
        (f'{HEADER},note\n1,2,0,1,1,"open\n1,2,0,1,1,shut\n', "line 2.*not closed"),
        (f'{HEADER},note\n1,2,0,1,1,"two\nlines"\n1,2,0,1,one,\n', "line 4: 'one'"),
        ("GIF89a\0\1" * 9, "not text"),
    ],
)
def test_a_fault_is_named(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        assert_clean(saved(content))


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npz", ".mat", ".xls"])
def test_a_file_that_is_not_what_its_name_says(saved, suffix):
    with pytest.raises(InputError, match=suffix):
        read_table(saved(CLEAN, f"data{suffix}"))


def test_blocks_join_up_and_keep_their_line_numbers(saved, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 200)
    lines = [f"{n / 7},{n}" for n in range(100)]
    lines[30], lines[70] = "# paused", "n/a,70"
    table = read_table(saved("\n".join(["rss_a,n", *lines])))
    expected = [np.nan if n == 70 else n / 7 for n in range(100) if n != 30]
    np.testing.assert_array_equal(table.numbers("rss_a", may_be_empty=True), expected)
    np.testing.assert_array_equal(table.lines, table.numbers("n") + 2)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_COLUMNS", "MOST_CELLS"])
def test_a_table_past_a_limit_is_refused_before_it_is_read(saved, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 4)
    monkeypatch.delattr(text, "_read_body")
    with pytest.raises(InputError, match="the limit is 4"):
        read_table(saved(CLEAN))


def test_range_differences_are_referred_to_the_first_led(saved):
    path = saved("rss_a,rss_b,rss_c,range_diff_a (cm),range_diff_c (cm)\n1,2,3,50,-25\n")
    assert read_fingerprints(path).range_diff_m.tolist() == [[0, -0.5, -0.75]]


def test_led_tables(saved):
    full = "Luminaire;X (cm);Y (cm);Z (cm);Tone (kHz);Gain\n007;50;0;250;1,5;2\n=b;0;0;250;;"
    assert read_leds(saved(full)) == (
        Led("007", (0.5, 0, 2.5), 1500, extras={"gain": 2}),
        Led("=b", (0, 0, 2.5)),
    )
    assert read_leds(saved("a,500,0,2500\n"), unit="mm") == (Led("a", (0.5, 0, 2.5)),)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,x,y,z\na,0,0,2\na,1,0,2", "line 3.*name of its own"),
        ("name,x,y,z\na,0,0,2500", "--led-unit"),
        ("name,x,y\na,0,0", "height"),
        ("0,0,2\n1,0,2", "header"),
    ],
)
def test_a_faulty_led_table(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_leds(saved(content))


def test_waypoints_need_no_header_unless_they_are_numbered(saved):
    names = ("x", "y", "z")
    assert read_table(saved("1.5 -2.25 0.5\n2.5 0.75 0.5"), names).positions().tolist() == XYZ
    with pytest.raises(InputError, match="add a header"):
        read_table(saved("".join(f"{n},0.5,1.5\n" for n in range(9))), names)
