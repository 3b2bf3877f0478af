"""Reading recordings as users keep them: logs, folders, exports and archives."""

import json
import zipfile

import numpy as np
import pytest

import spikec
from spikec.datasets import DataError, Layout, Reading, files, load

SIGNAL = np.random.default_rng(0).integers(-900, 900, (600, 3)) / 100
ROWS = [",".join(f"{value:.2f}" for value in row) for row in SIGNAL]
HEADER = "ax,ay,az"
GESTURES = [HEADER, *ROWS[:40], "", *ROWS[40:80], "", *ROWS[80:120], ""]
WIDE = {"sensors": [{"name": "x"}] * 32_769, "values": []}


def write(folder, name, lines):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))
    return path


def timed(name, times, rows=ROWS):
    return [f"{name},{HEADER}", *(f"{at},{row}" for at, row in zip(times, rows, strict=False))]


def lengths(data):
    return list(map(len, data.cases))


def assert_samples(data, expected):
    np.testing.assert_array_equal(np.concatenate(data.cases), expected.astype(np.float32))


def plotted(line, form="{}:{}", between=","):
    return (
        between.join(map(form.format, HEADER.split(","), line.split(","), strict=False))
        if line
        else ""
    )


@pytest.mark.parametrize(
    "lines",
    [
        GESTURES,
        GESTURES[1:],
        [line + "\r\r" for line in GESTURES],
        ["=~=~=~= PuTTY log 2019.03.20 15:57:14 =~=~=~=", "Ready, go!", *GESTURES],
        ["Accelerometer sample rate = 119.00 Hz", "rate,119", "", *GESTURES],
        ["\udcff\udcfe" + HEADER, *GESTURES[1:]],
        ["Starting the IMU, please wait", *GESTURES[1:]],
        [line or "-,-,-" for line in ["", *GESTURES[1:]]],
        [line and f"({line})" for line in GESTURES[1:]],
        [line and f"{line};" for line in GESTURES[1:]],
        [plotted(line, "{}: {} m/s^2", ", ") for line in GESTURES[1:]],
        [plotted(line, "{}={}g", " ") for line in GESTURES[1:]],
        [line and "{" + plotted(line, '"{}": {}') + "}" for line in GESTURES[1:]],
        [line or HEADER for line in GESTURES],
        [line or HEADER.upper() for line in GESTURES],
        [line or f"Gesture {number} saved" for number, line in enumerate(GESTURES)],
        [*ROWS[:40], HEADER, *GESTURES[42:]],
        [f"12:00:01.{number:03} -> {line}" for number, line in enumerate(GESTURES)],
        [plotted(line) for line in GESTURES[1:]],
        ["MPU6050 found", *(plotted(line, "{}: {}", "\t") for line in GESTURES[1:])],
        [f"09:10:11.120 > {plotted(line, '{} = {}', ' | ')}" for line in GESTURES[1:]],
        timed("millis", [10 * row + row // 40 * 900 for row in range(120)]),
        timed("sample", [row % 40 for row in range(120)]),
        timed("trial", [row // 40 for row in range(120)]),
    ],
)
def test_ways_to_log_three_gestures(lines, tmp_path):
    data = load(write(tmp_path, "log.txt", lines))
    assert (lengths(data), data.continuous) == ([40, 40, 40], False)
    assert_samples(data, SIGNAL[:120])


@pytest.mark.parametrize(
    ("lines", "rate"),
    [
        (timed("time_ms", range(500, 12_000, 20)), 50),
        (timed("micros", range(1_500_000_000, 1_510_000_000, 20_000)), 50),
        (timed('"Time (s)"', np.arange(600) / 50), 50),
        (timed("time", 1_700_000_000 * 10**9 + np.arange(600) * 20_000_000), 50),
        (timed("Timestamp", 1_700_000_000_000 + np.arange(600) * 20), 50),
        (timed("t_ms", np.arange(600) * 1000 // 119), 119),
        (timed("when", (f"2026-01-31T10:00:{row / 50:06.3f}Z" for row in range(600))), 50),
        (
            timed(
                "when", (f"1/2/26 10:00:{row // 50:02}:{row % 50 * 20:03}" for row in range(600))
            ),
            50,
        ),
        ([f"23:59:{row / 50:06.3f} -> {line}" for row, line in enumerate(ROWS)], 50),
        (timed("timestamp", range(0, 12_000, 20)), None),
        (timed("time", (f"10:00:{(row + 7) // 20:02}" for row in range(600))), 20),
        (timed("time", 46_000 + np.arange(600) / 1440), None),
    ],
)
def test_a_rate_comes_only_from_a_clock_whose_unit_is_plain(lines, rate, tmp_path):
    data = load(write(tmp_path, "log.csv", lines))
    assert (data.rate, len(data.cases), data.notes) == (
        rate and pytest.approx(rate, rel=1e-3),
        1,
        (),
    )
    assert_samples(data, SIGNAL[: len(data.cases[0])])


def test_a_given_rate_wins_and_files_must_agree(tmp_path):
    write(tmp_path, "walk.csv", timed("ms", range(0, 12_000, 20)))
    write(tmp_path, "run.csv", timed("ms", range(0, 6_000, 10)))
    with pytest.raises(DataError, match=r"run\.csv: by its clock the rate is 100 Hz"):
        load(tmp_path)
    data = load(tmp_path, Reading(rate=100))
    assert (data.rate, data.continuous) == (100, True)
    assert "walk.csv: by its clock the rate is 50 Hz, not 100 Hz" in data.notes[0]


@pytest.mark.parametrize(
    "line",
    [
        "1.00,2.00",
        "1,2,3,4",
        "1.00,,3.00",
        "1.0-2.0,3,4",
        "1,ovf,3",
        "nan,nan,nan",
        "1,1e99,3",
        '1,"2,3',
        "1,2\0,3",
        "1,\udcf82,3",
        "I2C error",
    ],
)
def test_a_few_garbled_rows_are_dropped_aloud_and_many_refused(line, tmp_path):
    data = load(write(tmp_path, "a.csv", [HEADER, *ROWS[:50], line, *ROWS[50:]]), Reading(rate=50))
    assert_samples(data, SIGNAL)
    assert lengths(data) == [600]
    assert "a.csv: dropped 1 row(s), line 52; line 52" in data.notes[0]
    with pytest.raises(DataError, match=r"a\.csv: line 12.*2 of 22 rows.*lines 12, 13"):
        load(write(tmp_path, "a.csv", [HEADER, *ROWS[:10], line, line, *ROWS[10:20]]))


def test_a_lost_decimal_point_is_pointed_out(tmp_path):
    data = load(write(tmp_path, "a.csv", [*ROWS[:9], "1.00,875,2.00", *ROWS[9:]]), Reading(rate=50))
    assert "875 in column '2' is far outside" in data.notes[0]
    assert data.notes[0].endswith("check line 10")


def test_a_log_that_starts_and_stops_within_a_number(tmp_path):
    (tmp_path / "a.log").write_text("\n".join(ROWS[:60])[ROWS[0].index(".") + 1 : -1])
    data = load(tmp_path / "a.log", Reading(rate=50))
    assert_samples(data, SIGNAL[1:59])
    assert "lines 1, 60; line 1 is cut short" in data.notes[0]


def test_a_long_recording_is_cut_at_labels_and_gaps(tmp_path):
    times = [20 * row + 5000 * (row >= 100) + 20 * (row >= 500) for row in range(600)]
    times[200] //= 10
    labels = ["Walk"] * 150 + ["walk"] * 150 + ["run"] * 299 + ["0"]
    lines = timed("ms", times, map(",".join, zip(ROWS, labels, strict=True)))
    data = load(write(tmp_path, "a.csv", [lines[0] + ",label", *lines[1:]]))
    assert (lengths(data), data.labels) == ([100, 199, 299], ["Walk", "Walk", "run"])
    assert (data.continuous, data.rate, data.recordings()) == (True, 50, [[0, 1, 2]])
    assert [source.start for source in data.sources] == [0, 100, 299]
    for said in ("line 202 has no readable time", "jumps at line 102", "before line 502", "'0'"):
        assert said in " ".join(data.notes)


def test_what_a_file_cannot_tell_is_asked_for(tmp_path):
    for name in ("ann.csv", "bob.csv"):
        write(tmp_path, name, (f"{n},{row},{n // 300}" for n, row in enumerate(ROWS)))
    with pytest.raises(DataError, match="column 5 looks like the label; pass --label 5"):
        load(tmp_path, Reading(rate=50))
    with pytest.raises(DataError, match=r"one long recording or a case a row.*--rate.*--kind rank"):
        load(tmp_path, Reading(label="5"))
    data = load(tmp_path, Reading(label="5", rate=50, group="file"))
    assert data.channel_names == ("2", "3", "4")
    assert [source.group for source in data.sources] == ["ann", "ann", "bob", "bob"]


def test_long_cases_of_one_length_stay_cases_and_a_short_one_is_pointed_out(tmp_path):
    lines = [HEADER, *[*ROWS, ""] * 3, *ROWS[:7]]
    data = load(write(tmp_path, "a.csv", lines), Reading(rate=50))
    assert (lengths(data), data.continuous) == ([600, 600, 600, 7], False)
    assert "the case at line 1805 is shorter than the 600" in data.notes[0]


@pytest.mark.parametrize(
    "lines", [ROWS, timed("ms", range(0, 12_000, 20)), timed("n", range(600))[1:]]
)
def test_a_recording_without_labels_reads_for_a_model_that_knows_only_places(lines, tmp_path):
    reading = Reading(label="5", columns=["2", "3", "4"], classes=["walk"])
    assert load(write(tmp_path, "a.csv", lines), reading).labels is None
    data = load(write(tmp_path, "Walk.csv", lines), reading)
    assert data.labels == ["Walk"]
    assert_samples(data, SIGNAL)


def test_rest_among_gestures_is_cut_like_them(tmp_path):
    write(tmp_path, "punch.csv", GESTURES)
    write(tmp_path, "rest.csv", ROWS)
    data = load(tmp_path)
    assert (lengths(data), data.continuous) == ([40] * 18, False)
    assert "rest.csv: it has no header, so that of" in data.notes[0]


@pytest.mark.parametrize(
    ("names", "reading", "labels"),
    [
        ("up_1 up_2 wave_1 wave_2", {}, "up up wave wave"),
        ("gesture_1 gesture_2", {"rate": 9}, "gesture_1 gesture_2"),
        ("0.5kg 1.5kg", {"rate": 9}, "0.5kg 1.5kg"),
        ("up.a7 up.b3 wave.1", {}, "up up wave"),
        ("all/up/1 all/up/2 all/wave/1", {}, "up up wave"),
        ("up/mon/Accelerometer up/tue/Accelerometer wave/mon/Accelerometer", {}, "up up wave"),
        ("bus/1 bus/2 train/1", {}, "bus bus train"),
        ("ann/up ann/wave bob/up", {"label": "file"}, "up wave up"),
        ("ann/up ann/wave bob/up", {"group": "folder"}, "up wave up"),
        ("test/up/1 train/up/1 train/wave/1", {}, "up wave"),
        ("test/up/1 train/up/1 train/wave/1", {"part": "testing", "classes": ["up"]}, "up"),
        (
            "__background__/1 license_plate/1 license_plate/2",
            {},
            "__background__" + " license_plate" * 2,
        ),
        ("LICENSE license_plate ~$up ~up", {"rate": 9}, "license_plate ~up"),
        ("up_7 wave_7", {"classes": ["Up", "Wave"]}, "up wave"),
    ],
)
def test_classes_come_from_names_and_folders(names, reading, labels, tmp_path):
    for name in names.split():
        write(tmp_path, f"{name}.csv", GESTURES[:41])
    assert load(tmp_path, Reading(**reading)).labels == labels.split()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"a.csv": GESTURES, "b.csv": ["ax,ay", "1,2"]}, r"b\.csv: there is no column 'az'"),
        ({"a.csv": ["ax,ay", "1,2"], "b.csv": GESTURES}, r"a\.csv: there is no column 'az'"),
        ({"a.csv": [*GESTURES, "ay,ax,az", ROWS[0]]}, "line 125: the columns change their order"),
        ({"a/Gyroscope.csv": GESTURES, "a/Gravity.csv": GESTURES}, "two sensors of one recording"),
        ({"a.csv": ["x,label", "1,caf\udce9", "2,caf\udce9"]}, "line 2: the label is not UTF-8"),
        ({"a.csv": ["x,y", "1,21 C", "2,22 C"]}, "line 2, column 'y' holds '21 C'"),
        ({"a.csv": ["1," * 600_000]}, "line 1 is past the limit"),
        ({"a.csv": ["1," * 32_768 + "1"]}, "32,769 columns, past the limit of 32,768"),
        ({"a.dat": ["up 1:5" + " 2:5" * 32_768]}, "32,769 columns, past"),
        ({"a.json": [json.dumps({"payload": WIDE})]}, "32,769 columns, past"),
        ({"a.json": ['{"payload": {"values": [[1,']}, r"a\.json: line 2: .*cut short"),
        ({"a.json": ["[1, 2]"]}, "not an Edge Impulse sample"),
        ({"a.cbor": ["?"]}, "export as JSON or CSV"),
        ({"a.zip": ["PK"]}, "not a zip archive"),
    ],
)
def test_faults_in_a_folder_are_named(contents, message, tmp_path):
    for name, lines in contents.items():
        write(tmp_path, name, lines)
    with pytest.raises(DataError, match=message):
        load(tmp_path)


def test_files_of_the_rarer_kind_are_left_out_aloud(tmp_path):
    for name in ("punch.csv", "wave.csv", "twist.json"):
        write(tmp_path, name, GESTURES)
    assert "twist.json: left out, as the data is in .csv files" in load(tmp_path).notes[0]


def edge_impulse_export(folder, suffix, indexed):
    """Four training samples, then two testing ones."""
    entries = []
    for number, label in enumerate(["up", "up", "wave", "wave", "up", "wave"]):
        part, rows = "training" if number < 4 else "testing", slice(30 * number, 30 * number + 30)
        name = f"{part}/{'sample' if indexed else label}.{number}.ingestion-5d{suffix}"
        sensors = [{"name": name, "units": "m/s2"} for name in HEADER.split(",")]
        payload = {"device_name": f"phone {number % 2}", "interval_ms": 16, "sensors": sensors}
        sample = [json.dumps({"payload": payload | {"values": SIGNAL[rows].tolist()}})]
        table = timed("timestamp", range(0, 999, 16), ROWS[rows])
        write(folder, name, sample if suffix == ".json" else table)
        entries.append({"path": name, "category": part, "label": {"type": "label", "label": label}})
    write(folder, "README.txt", ["Exported from Edge Impulse"])
    if indexed:
        write(folder, "info.labels", [json.dumps({"version": 1, "files": entries})])


def zipped(folder):
    with zipfile.ZipFile(folder.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder.parent))
        archive.writestr("__MACOSX/training/._up.json", b"\0\5")
    return folder.with_suffix(".zip")


@pytest.mark.parametrize("suffix", [".json", ".csv"])
@pytest.mark.parametrize("indexed", [True, False])
def test_edge_impulse_exports(suffix, indexed, tmp_path):
    folder = tmp_path / "export"
    edge_impulse_export(folder, suffix, indexed)
    for path in (folder, zipped(folder), folder / "training"):
        data = load(path)
        assert (data.labels, data.rate, data.continuous) == (["up"] * 2 + ["wave"] * 2, 62.5, False)
        assert_samples(data, SIGNAL[:120])
    testing = load(folder, Reading(part="testing"))
    assert_samples(testing, SIGNAL[120:180])
    assert "took its testing part, 2 of 6 files" in testing.notes[0]


def test_edge_impulse_devices_and_samples_with_several_labels(tmp_path):
    edge_impulse_export(tmp_path, ".json", indexed=True)
    index = json.loads((tmp_path / "info.labels").read_text())
    spans = [{"startIndex": 0, "endIndex": 9, "label": "a"}]
    spans += [{"startIndex": 10, "endIndex": 29, "label": "b"}]
    index["files"][0]["label"] = {"type": "multi-label", "labels": spans}
    write(tmp_path, "info.labels", [json.dumps(index)])
    data = load(tmp_path, Reading(group="device"))
    assert (data.labels[:3], lengths(data)[:3]) == (["a", "b", "up"], [10, 20, 30])
    assert [source.group for source in data.sources[1:3]] == ["phone 0", "phone 1"]


def test_archives_past_the_limits_or_damaged_are_refused(tmp_path, monkeypatch):
    write(tmp_path, "data/a.csv", GESTURES)
    path = zipped(tmp_path / "data")
    whole = path.read_bytes()
    path.write_bytes(whole[:100] + bytes(20) + whole[120:])
    with pytest.raises(DataError, match="damaged"):
        load(path)
    write(tmp_path, "data/a.csv", ["0,0,0" * 100] * 40_000)
    with pytest.raises(DataError, match="unpacks to 20,040,002 bytes"):
        load(zipped(tmp_path / "data"))
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("x.npy", b"")
        archive.getinfo("x.npy").file_size = (4 << 30) + 1
    with pytest.raises(DataError, match="more than the limit of 4 GiB"):
        load(tmp_path / "a.npz")
    monkeypatch.setattr(files, "MAX_FILES", 1)
    with pytest.raises(DataError, match="limit of 1 files"):
        load(write(tmp_path, "data/b.csv", GESTURES).parent)


def test_recordings_saved_in_other_ways_give_the_same_model(tmp_path):
    def swapped(line):
        return ",".join(reversed(line.split(",")))

    ways = [
        lambda lines: lines,
        lambda lines: [
            "\ufeffSmells",
            *(s.replace(",", ";").replace(".", ",") + "\r" for s in lines),
        ],
        lambda lines: [swapped(line).upper() for line in lines],
    ]
    hashes, rows = set(), [row.replace("-", "") for row in ROWS]
    for number, way in enumerate(ways):
        write(tmp_path, f"{number}/air.csv", way([HEADER, *rows[:30]]))
        write(tmp_path, f"{number}/tea.csv", ways[number % 2]([HEADER, *rows[30:60]]))
        trained = spikec.train(
            tmp_path / str(number), tmp_path / "m.onnx", kind="rank", validate=False
        )
        hashes.add(trained.hash)
    assert len(hashes) == 1


def test_the_public_recordings_read_as_they_are(public_data):
    folder = public_data / "recordings"
    gestures = load(folder / "arduino_gestures")
    assert (lengths(gestures), gestures.labels.count("punch")) == ([119] * 35, 17)
    phones = load(folder / "edge_impulse_motion")
    assert (len(phones.cases), phones.rate, len(phones.classes())) == (2988, 62.5, 4)
    chest = load(folder / "chest_accelerometer", Reading(label="5", rate=52))
    assert (sum(lengths(chest)), len(chest.cases), chest.continuous) == (171_150, 18, True)
    assert (chest.classes(), chest.channel_names) == (tuple("1234567"), ("2", "3", "4"))
    smells = load(folder / "bme688_smells", Reading(Layout.ROWS))
    assert (len(smells.cases), smells.channels) == (1801, 50)
    assert "Cocoa.csv: -1 among positive values, at line 252" in smells.notes[0]
    log = load(folder / "serial_log/putty.csv")
    assert (lengths(log), log.channels) == ([9, 59], 4)
    assert "dropped 2 row(s), lines 2, 71" in log.notes[0]


def test_one_file_is_a_class_only_if_asked(tmp_path):
    path = write(tmp_path, "tap.csv", GESTURES)
    assert load(path, Reading(label="file")).labels == ["tap"] * 3
    with pytest.raises(DataError, match="--label file takes"):
        load(path).required_labels()


def test_a_preset_never_turns_a_recogniser_into_a_classifier_of_cut_cases(tmp_path):
    for name in ("tap", "wave"):
        write(tmp_path / "data", f"{name}.csv", GESTURES)
    with pytest.raises(spikec.ModelError, match=r"a recogniser of events.*--mode cases"):
        spikec.train(tmp_path / "data", tmp_path / "model.onnx", preset="small")
