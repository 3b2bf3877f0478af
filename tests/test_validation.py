import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spikec
from spikec.commands.scoring import balanced_accuracy, majority
from spikec.datasets import DataError, Dataset, Source, split, split_by_group, windows


def numbered(blocks, **others):
    """From (recording, label, length, group); each sample's value is its number overall."""
    edges = np.cumsum([0, *(block[2] for block in blocks)])
    cases = np.split(np.arange(edges[-1], dtype=np.float32)[:, None], edges[1:-1])
    sources = [Source(b[0], int(start), *b[3:]) for b, start in zip(blocks, edges, strict=False)]
    return Dataset("made", cases, [block[1] for block in blocks], sources=sources, **others)


def spans(data):
    return [(int(case[0, 0]), int(case[-1, 0]) + 1) for case in data.cases]


def test_a_long_recording_is_split_in_time_with_a_gap_and_then_windowed():
    training, held = split(numbered([("r", "a", 1000), ("r", "b", 100)], continuous=True, rate=10))
    assert (spans(training), spans(held)) == ([(0, 700), (1000, 1070)], [(720, 1000), (1080, 1100)])
    cut = windows(held, 100, 80)
    assert spans(cut) == [(720, 820), (800, 900), (880, 980), (1080, 1100)]
    assert (cut.labels, cut.continuous, cut.source(1).start) == (list("aaab"), False, 800)


def test_whole_recordings_are_held_out_where_a_class_has_enough():
    many = [(f"r{number // 2}", "a", 5) for number in range(20)]
    training, held = split(numbered(many + [("one", "b", 5)] * 10))
    assert held.labels == list("aaaaaabbb")
    assert spans(held)[6:] == [(135, 140), (140, 145), (145, 150)]
    assert {s.recording for s in training.sources} & {s.recording for s in held.sources} == {"one"}


@given(
    st.lists(
        st.tuples(st.sampled_from("pqrs"), st.sampled_from("abc"), st.integers(1, 50)), min_size=1
    ),
    st.booleans(),
    st.lists(st.integers(0, 99), max_size=5),
)
def test_no_sample_is_on_both_sides_and_training_has_every_class(blocks, continuous, copies):
    data = numbered(blocks, continuous=continuous)
    data = data.subset([*range(len(blocks)), *(copy % len(blocks) for copy in copies)])
    training, held = split(data)
    ours, theirs = ({x for case in side.cases for x in case[:, 0]} for side in (training, held))
    assert not ours & theirs
    assert training.classes() == data.classes()
    if not continuous:
        several = {label for label in "abc" if [block[1] for block in blocks].count(label) > 1}
        assert set(held.labels or ()) == several


def test_the_group_that_is_held_out_leaves_every_class_to_train_on():
    blocks = [
        ("r", label, 5, who) for who, labels in (("ann", "abc"), ("bob", "ab")) for label in labels
    ]
    training, held = split_by_group(numbered(blocks))
    assert ([source.group for source in held.sources], training.labels) == (
        ["bob"] * 2,
        list("abc"),
    )
    with pytest.raises(DataError, match="none of the 1 group"):
        split_by_group(numbered(blocks[:3]))


def test_balanced_accuracy_counts_each_class_alike():
    data = numbered([("r", label, 1) for label in "aaabz"])
    assert balanced_accuracy(["a", "b"], data, [0, 0, 1, 1, 2]) == pytest.approx((2 / 3 + 1) / 3)
    assert majority(data) == 0.6


def test_train_says_what_it_read_and_scores_what_it_has_not_seen(tmp_path, capsys):
    """Bob's sensors are wired the other way round, which only holding him out can show."""
    rows = [
        f"{who},{label},{values[0] + row % 7 + 9 * order},{values[1] + row % 11}\n"
        for row in range(40)
        for who, order in (("ann", 1), ("bob", -1))
        for label, values in zip(("up", "down"), ((100, 900), (900, 100))[::order], strict=True)
    ]
    table, model = tmp_path / "a.csv", tmp_path / "m.onnx"
    table.write_text("who,label,p,q\n" + "".join(rows) + "ann,up,1")
    report = spikec.train(table, model, kind="rank", group="who")
    assert (report.validation_group.accuracy, report.validation_group.accuracy_majority) == (0, 0.5)
    said = capsys.readouterr().err
    assert "dropped 1 row(s), line 162" in said
    assert "2: down (80), up (80)" in said

    table.write_text("who,label,p,q\n" + "".join(row for row in rows if "ann" in row))
    report = spikec.train(table, model, kind="rank")
    assert (report.validation.cases, report.validation.accuracy_balanced) == (20, 1)
    assert report.hash == spikec.train(table, model, kind="rank", validate=False).hash

    by_number = spikec.train(table, model, kind="rank", label=2, columns=[3, 4], validate=False)
    assert by_number.hash == report.hash

    table.write_text("who,label,p,q\n" + "".join(rows[:2]))
    assert spikec.train(table, model, kind="rank").validation is None
    assert "not validated" in capsys.readouterr().err
