from pathlib import Path

import pytest

from lc3hw import Machine, load

EXAMPLES = Path(__file__).parent.parent / "examples"
MODELS = [{}, {"engine": "compiled", "check": True}]


def run_example(name, keys="", **options):
    image = load(EXAMPLES / name)
    assert not image.warnings
    result = Machine(image, **options).run(keys, limit=5_000_000)
    assert result.stop == "halt"
    return result.output.decode()


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize("model", MODELS, ids=["behavioural", "hardware"])
@pytest.mark.parametrize(
    "name, keys, expected_output",
    [
        ("hello.asm", "", "Hello, LC-3!\n"),
        ("factorial.asm", "", "5040\n"),
        ("interrupt.asm", "Hi.", "Hi."),
        (
            "forth.asm",
            ": fib dup 2 < if exit then dup 1- recurse swap 2 - recurse + ;\n12 fib . bye\n",
            "LC-3 FORTH\n: fib dup 2 < if exit then dup 1- recurse swap 2 - recurse + ;  ok\n"
            "12 fib . bye 144 \n",
        ),
    ],
)
def test_examples(name, keys, expected_output, model, edition):
    assert run_example(name, keys, edition=edition, **model) == expected_output


@pytest.mark.slow
def test_forth_on_amaranths_simulator():
    assert run_example("forth.asm", "6 7 * . bye\n", engine="amaranth", check=True).endswith(
        "42 \n"
    )


@pytest.mark.parametrize(
    "line, expected_output",
    [
        ("2 3 + . 2 3 - . -4 5 * .", "5 -1 -20  ok"),
        ("32767 . -32768 . 0 .", "32767 -32768 0  ok"),
        ("-7 2 /mod . . 7 -2 / . 100 7 mod .", "-3 -1 -3 2  ok"),
        ("12 10 and . 12 10 or . 0 invert . 5 negate .", "8 14 -1 -5  ok"),
        ("-30000 30000 < . -30000 30000 > . 2 2 < . 2 2 = .", "-1 0 0 -1  ok"),
        ("1 2 3 rot . . . 1 2 over . . . 1 2 swap . .", "1 3 2 1 2 1 1 2  ok"),
        ("variable n 6 n ! 3 n +! n @ . 42 constant a a .", "9 42  ok"),
        ("create t 5 , 6 , t 1+ @ . here 3 allot here swap - .", "6 3  ok"),
        (': s 0< if ." neg" else ." pos" then ; -1 s 1 s', "negpos ok"),
        (": t 3 1 do 2 0 do j 10 * i + . loop loop ; t", "10 11 20 21  ok"),
        (": t 0 begin dup 3 < while dup . 1+ repeat drop ; t", "0 1 2  ok"),
        (": t begin dup . 1- dup 0= until ; 2 t", "2 1  ok"),
        (": a 1 ; : a a 1+ ; a . ( the old a ) \\ is still used", "2  ok"),
        ("65 EMIT 1 2 + . ", "A3  ok"),
        ("nonsense", "NONSENSE ?"),
        ("drop", "stack empty ?"),
        ("1 0 /", "divisor ?"),
        (": t then ;", "THEN ?"),
        (": t if ;", "; ?"),
    ],
)
def test_forth(line, expected_output):
    assert run_example("forth.asm", f"{line}\nbye\n").splitlines()[1] == f"{line} {expected_output}"


def test_catch_scores_when_the_paddle_follows_the_ball():
    machine = Machine(load(EXAMPLES / "catch.asm"))
    assert not machine.program.images[0].warnings
    result = machine.run(limit=20_000)  # the middle of the first frame, of 40 ms
    pixels = machine.read(0xC000, 128 * 124)
    assert (pixels.count(0x7FE0), pixels.count(0x03E0)) == (4 * 4, 16 * 4)
    for _ in range(9 * 30):  # 9 balls, each for 30 frames
        distance = machine["LANE"] - machine["R4"]
        result = machine.run("d" if distance > 0 else "a" if distance < 0 else "", limit=40_000)
    assert (result.stop, result.output) == ("halt", b"Score: 9\n")
    assert not any(machine.read(0xC000, 128 * 124))


def test_catch_quits():
    assert run_example("catch.asm", "adq") == "Score: 0\n"
