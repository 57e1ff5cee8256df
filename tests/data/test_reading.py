import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matchinglaw as ml

ROWS = [
    ["subject", "session", "choice", "reward", "note"],
    ["007", "1", "left", "1.5", "a"],
    ["007", "1", "right", "0", ""],
    ["007", "1", "", "", "b"],
    ["<b>é*</b>", "2", "right", "0.25", "c"],
    ["NA", "1", "left", "1", "d"],
]


def text(separator=",", end="\n", rows=ROWS):
    return "".join(separator.join(row) + end for row in rows)


def read(tmp_path, content, name="trials.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return ml.read_trials(tmp_path / name, **options)


def check(trials):
    assert trials["subject"].tolist() == ["007", "007", "007", "<b>é*</b>", "NA"]
    assert trials["choice"].cat.codes.tolist() == [0, 1, -1, 1, 0]
    np.testing.assert_array_equal(trials["reward"], [1.5, 0, np.nan, 0.25, 1])
    assert trials["trial"].tolist() == [1, 2, 3, 1, 1] and trials.attrs["missed"] == 1


@given(
    st.sampled_from([",", ";", "\t", "|", ", "]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from([[], [["Rats, 2026; choice and reward"], []], [['A "title'] + [""] * 4]]),
    st.sampled_from([[], [[]], [[""] * 5]]),
    st.booleans(),
    st.booleans(),
)
def test_how_a_file_was_saved_makes_no_difference(tmp_path_factory, separator, end, mark, title, gap, commas, shout):
    header = [f" {name.upper()}" for name in ROWS[0]] if shout else ROWS[0]
    content = text(separator, end, [*title, header, *gap, *ROWS[1:3], *gap, *ROWS[3:], *gap])
    content = content.replace(".", ",") if commas and "," not in separator else content
    trials = read(tmp_path_factory.mktemp("saved"), mark + (content.replace("right", "Right", 1) if shout else content))
    check(trials)
    assert trials.attrs["empty_rows"] == 3 * len(gap)


def test_gzip_workbooks_frames_and_named_encodings_agree(tmp_path):
    check(read(tmp_path, gzip.compress(text("\t").encode()), "trials.TXT.GZ"))
    check(read(tmp_path, text("\t").encode("utf-16"), encoding="utf-16"))
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    check(ml.read_trials(frame))
    check(ml.read_trials(frame.set_index(["subject", "session"])))
    check(ml.read_trials(ml.read_trials(frame)))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="Notes")
        frame.assign(reward=pd.to_numeric(frame["reward"])).to_excel(book, sheet_name="Data", startrow=2, index=False)
    check(ml.read_trials(tmp_path / "book.xlsx"))


def test_a_sheets_rows_may_end_at_their_last_filled_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in ["choice", "reward", "note"], ["left", 1, "slow"], [], ["right", 0]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    trials = ml.read_trials(tmp_path / "book.xlsx")
    assert trials["reward"].tolist() == [1, 0] and trials.attrs["empty_rows"] == 1


def test_a_workbook_with_two_sheets_of_data_needs_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, reward in ("A", 0), ("B", 1):
            pd.DataFrame({"choice": [0, 1], "reward": reward}).to_excel(book, sheet_name=name)
    with pytest.raises(ValueError, match=r"sheets \['A', 'B'\]"):
        ml.read_trials(tmp_path / "book.xlsx")
    assert ml.read_trials(tmp_path / "book.xlsx", sheet="B")["reward"].sum() == 2


@pytest.mark.parametrize(
    "codes", [["0", "1", "1.0"], ["1", "2", "2"], ["−1", "+1", "1"], ["L", "r", "R"], ["2", "10", "10"]]
)
def test_choice_codes_are_ordered_and_merged(tmp_path, codes):
    rows = [["Lever", "Pellet"], *zip([*codes, "9"], ["TRUE", "false", "yes", "x"], strict=True)]
    trials = read(tmp_path, text(rows=rows), choice="lever", reward="pellet", missed=[9])
    assert trials["choice"].cat.codes.tolist() == [0, 1, 1, -1] and trials["reward"].sum() == 2


def test_names_that_all_look_like_numbers_stay_text(tmp_path):
    trials = read(tmp_path, "subject,session,choice,reward\n007,1.10,0,1\n7,1.1,1,0\n")
    assert trials["subject"].tolist() == ["007", "7"] and trials["session"].tolist() == ["1.10", "1.1"]


@pytest.mark.parametrize("amount", ["1,250.25", "1.250,25", "1\xa0250,25", "１２５０．２５", "1.25025e3"])
def test_an_amount_that_can_mean_only_one_thing_is_read(tmp_path, amount):
    assert read(tmp_path, f"choice;reward\n0;{amount}\n1;0\n")["reward"].tolist() == [1250.25, 0]


def test_options_set_the_order_and_reject_strangers(tmp_path):
    assert read(tmp_path, text(), options=["Right", "Left"])["choice"].cat.codes.tolist() == [1, 0, -1, 0, 1]
    with pytest.raises(ValueError, match="row 2.*'left' is not among the options"):
        read(tmp_path, text(), options=["right", "up"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("choice,reward\n", "no rows"),
        ("lever,reward\n1,0\n", r"No column 'choice' among \['lever', 'reward'\]"),
        ("choice,Choice,reward\n1,0,1\n", "More than one column"),
        ("title\nchoice,reward\n1,0\n\n0,much\n", "Column 'reward', row 5: 'much' is not a number"),
        ("choice,reward\n1,\n", "row 2: '' is empty"),
        ("choice,reward\n1,inf\n", "not a number"),
        ("choice;reward\n1;1,250\n", "decimal comma or a thousands separator"),
        ("choice;reward\n1;1,250\n0;2,500.75\n", "decimal comma or a thousands separator"),
        ("choice;reward\n1;1.250\n0;2.500,75\n", "decimal point or a thousands separator"),
        ("choice,reward\n1,0\n1,0,5\n", "Row 3 .* more cells than the header"),
        ("choice,reward\n1,0,5,5\n1,0\n", "Cannot read the rows|more cells"),
        ("subject,choice,reward\na,1,0\n,0,1\n", "Column 'subject', row 3: '' is empty"),
        ("choice,reward\n#DIV/0!,0\n", "spreadsheet error"),
        ("choice,reward\nNaN,0\n", "every trial is missed"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_a_mapped_column_must_exist(tmp_path):
    with pytest.raises(ValueError, match="No column 'rat'"):
        read(tmp_path, text(), subject="rat")


def test_a_large_file_keeps_every_row(tmp_path):
    row = np.arange(600_000)  # more than pandas reads in one piece
    pd.DataFrame({"subject": row // 1_000, "choice": row % 2, "reward": row % 3}).to_csv(tmp_path / "big.csv")
    trials = ml.read_trials(tmp_path / "big.csv")
    assert (len(trials), trials["reward"].sum(), trials["subject"].nunique()) == (600_000, 600_000, 600)


def test_counts_are_read_and_checked(tmp_path):
    path, header = tmp_path / "counts.csv", "Bird;Responses 1;Responses 2;Reinforcers 1;Reinforcers 2\n"
    path.write_text(header + "01;900;100;8,5;2\n", encoding="utf-8")
    assert ml.read_counts(path, subject="bird").iloc[0].tolist() == ["01", "1", 900, 100, 8.5, 2]
    for rows, message in ("a;-9;1;1;1\n", "negative"), ("a;1.200;1;1;1\na;800;1;1;1\n", "thousands separator"):
        path.write_text(header + rows, encoding="utf-8")
        with pytest.raises(ValueError, match=f"Column 'Responses 1', row 2.*{message}"):
            ml.read_counts(path)
    path.write_text(header + "a;1;2;3;4\nb;5;6;7;8\nBoth;6;8;10;12\n", encoding="utf-8")
    with pytest.raises(ValueError, match="Row 4 is the total"):
        ml.read_counts(path, subject="bird")
