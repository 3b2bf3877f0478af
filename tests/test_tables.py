import pytest

from spikec.datasets import DataError, Layout, Reading, load

CLEAN = "a,b,label\n1.5,20,x\n2.5,30,y\n3.25,40,x\n"
VALUES = [[1.5, 20], [2.5, 30], [3.25, 40]]


def rows_of(text, folder, **reading):
    (folder / "a.csv").write_bytes(text.encode())
    return load(folder / "a.csv", Reading(Layout.ROWS, **reading))


def values(data):
    return [case[0].tolist() for case in data.cases]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        "Smells of 2026\n\n" + CLEAN.replace("\n", "\n\n"),
        "Smells,Monday,Ann\n" + CLEAN,
        "Smells,,\n,,\n" + CLEAN + ",,\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("label\n", "label\nohm,ohm,-\n"),
        "# " + CLEAN,
        CLEAN.replace("x\n", "x,\n").replace("y\n", "y,\n"),
        CLEAN.replace("label\n", "label\n# warming up\n# ready\n"),
        "".join(f"12:00:01.123 -> {line}\n" for line in CLEAN.splitlines()),
        "sep=;\n" + CLEAN.replace(",", ";").replace("label", "LABEL"),
        'label,B,A\n"x","20","1.5"\n"y","30","2.5"\n"x","40","3.25"',
        "time,a,b,label\n5,1.5,20,x\n9,2.5,30,y\n12,3.25,40,x\n",
        "a,b,label,\n1,1.5,20,x,\n2,2.5,30,y,\n3,3.25,40,x,\n",
        'date,a,b,label\n"1",2 May,1.5,20,x\n"2",3 May,2.5,30,y\n"3",4 May,3.25,40,x\n',
    ],
)
def test_spellings_of_a_table(text, tmp_path):
    by_name = rows_of(text, tmp_path, columns=["a", "b"])
    assert (values(by_name), by_name.labels) == (VALUES, ["x", "y", "x"])
    assert sorted(map(str.lower, rows_of(text, tmp_path).channel_names)) == ["a", "b"]


def test_a_typographic_minus_is_a_minus(tmp_path):
    text = "-1,5;-2\n-2,5;3\n".replace("-", "\N{MINUS SIGN}")
    assert values(rows_of(text, tmp_path)) == [[-1.5, -2], [-2.5, 3]]


def test_without_a_header_columns_go_by_number(tmp_path):
    data = rows_of("1.5,7,20\n\n2.5,8,30\n3.25,7,40\n", tmp_path, label="2")
    assert (values(data), data.labels, data.channel_names) == (VALUES, ["7", "8", "7"], ("1", "3"))


def test_sorted_channels_are_said_with_the_option_that_keeps_the_files_order(tmp_path):
    text = "a,s10,S2,g x\n1,2,3,4\n"
    data = rows_of(text, tmp_path, sort_channels=True)
    assert (data.channel_names, values(data)) == (("a", "g x", "S2", "s10"), [[1, 4, 3, 2]])
    assert data.notes[0].endswith(
        "sample[1] in C is 'g x'; for the files' order, pass --columns 'a,s10,S2,g x'"
    )
    kept = rows_of(text, tmp_path, sort_channels=True, columns=["a", "s10", "S2", "g x"])
    assert (values(kept), kept.notes) == ([[1, 2, 3, 4]], ())
    with pytest.raises(DataError, match="--columns picks 'a' twice"):
        rows_of(text, tmp_path, columns=["A", "1"])


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_another_encoding_is_refused_as_such(encoding, tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN.replace("b,", "°C,"), encoding)
    with pytest.raises(DataError, match="UTF-8"):
        load(tmp_path / "a.csv", Reading(Layout.ROWS))


def test_clocks_are_left_out_and_said_so_and_sensors_are_not(tmp_path):
    lines = "".join(f"{7 * row + row % 2},{row % 5},{row % 3},,calm\n" for row in range(40))
    data = rows_of("t,CO,NO,notes,mood\n" + lines, tmp_path)
    assert data.channel_names == ("CO", "NO")
    assert data.left_out == ("t (a time or a counter)", "mood (text)")
    assert rows_of("a,notes,b\n1,,2\n3,,5\n", tmp_path, columns=["3"]).channel_names == ("b",)


def test_headers_of_numbers(tmp_path):
    data = rows_of("fruit,410,435\npear,1.5,20\nfig,2.5,30\n", tmp_path, label="fruit")
    assert (data.channel_names, data.labels) == (("410", "435"), ["pear", "fig"])
    assert values(rows_of("0,1,2\n5,6,7\n8,9,4\n", tmp_path)) == [[5, 6, 7], [8, 9, 4]]
    assert values(rows_of("0,1,2\n2,0,1\n", tmp_path)) == [[0, 1, 2], [2, 0, 1]]


def test_a_folder_has_a_file_a_class_with_columns_matched_by_name(tmp_path):
    (tmp_path / "Cocoa.csv").write_text("a,b\n1.5,20\n2.5,30\n")
    (tmp_path / "Normal Air.txt").write_text("B;A\n40;3,25\n")
    (tmp_path / "README.txt").write_text("About these files")
    data = load(tmp_path, Reading(Layout.ROWS))
    assert (values(data), data.labels) == (VALUES, ["Cocoa", "Cocoa", "Normal Air"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("30", ""), "line 3, column 'b' is empty"),
        (CLEAN.replace("30", "high"), "line 3, column 'b' holds 'high'"),
        (CLEAN.replace("20", "high"), "line 2, column 'b' holds 'high'"),
        (CLEAN.replace("1.5,20,x", "1.5"), "line 2"),
        (CLEAN.replace("1.5,20,x", "1.5,20,7,x"), "line 2 has 4 cell.*not 3"),
        (CLEAN.replace(",y", ",y,1,2"), "line 3 has 5 cell.*not 3"),
        (CLEAN.replace(",y", ","), "line 3 has no label"),
        ("a\tb\n1,234\t5\n2,345\t6\n", "could mark decimals or thousands"),
        ("#DIV/0!,2,3\n1,2,3\n4,5,6\n", "line 1, column '1' holds '#DIV/0!'"),
        ("a,b,c\novf,ovf,3\n1,2,3\n4,5,6\n", "line 2, column 'a' holds 'ovf'"),
        ("a,b\n1,\n2,\n3,\n5,6\n", "line 2, column 'b' is empty"),
        ("a,b\n1,(2.5)\n4,(3.5)\n", r"line 2, column 'b' holds '\(2.5\)'"),
        ("a;b\n1;1\xa0018,5\n4;1\xa0013,5\n", "line 2, column 'b' holds '1"),
        pytest.param(CLEAN.replace("20", "9" * 400), "line 2.*not a finite", id="endless number"),
        ("a,b,label\n", "no rows of numbers"),
        ("a,A,label\n1,2,x\n", "two columns are named"),
        ("1;10 1:5.0 2:6\n2;10 1:5.5 2:", "line 2 is not `label 1:value"),
    ],
)
def test_faults_are_placed(text, message, tmp_path):
    with pytest.raises(DataError, match=message):
        rows_of(text, tmp_path)


def test_time_series_are_parted_by_empty_lines_or_files(tmp_path):
    (tmp_path / "wave").mkdir()
    (tmp_path / "wave/1.csv").write_text("x,y\n1,2\n\n3,5\n")
    (tmp_path / "punch.csv").write_text("x,y\n1,2\n3,4\n5,7\n\n\n7,8\n9,1\n\n")
    data = load(tmp_path)
    assert (list(map(len, data.cases)), data.labels) == ([3, 2, 2], ["punch", "punch", "wave"])
    (tmp_path / "a.csv").write_text(CLEAN)
    with pytest.raises(DataError, match="one long recording or a case a row"):
        load(tmp_path / "a.csv")


def test_the_public_tables_read_as_they_are(public_data):
    gas = load(public_data / "gas/batch1.dat", Reading(Layout.ROWS))
    assert (len(gas.cases), gas.channels, gas.classes()) == (445, 16, tuple("123456"))
    assert gas.cases[0][0, :2].tolist() == pytest.approx([15596.1621, 15326.6914])
    room = load(
        public_data / "recordings/occupancy/datatest2.txt", Reading(Layout.STEPS, "occupancy")
    )
    assert room.channel_names == ("Temperature", "Humidity", "Light", "CO2", "HumidityRatio")
    assert (room.cases[0].shape, len(room.labels)) == ((9752, 5), 9752)
