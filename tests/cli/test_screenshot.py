import subprocess
import sys
from io import BytesIO

import pytest
from PIL import Image

SOURCE = """;@extension video
.ORIG x3000
LD R0, PUCE
STI R0, PIXEL
OUT
HALT
PUCE .FILL x3466
PIXEL .FILL xC18A
.ORIG xFDFF
.FILL xFFFF
"""


@pytest.fixture
def run(tmp_path):
    def run(line, source=SOURCE):
        (tmp_path / "a.asm").write_text(source)
        arguments = [sys.executable, "-m", "lc3hw", *line.split(), "a.asm"]
        return subprocess.run(arguments, input=b"", capture_output=True, cwd=tmp_path, timeout=60)

    return run


@pytest.mark.parametrize("command", ["run", "sim"])
def test_the_image_has_a_pixel_for_each_word(run, command):
    result = run(f"{command} --screenshot -")
    assert (result.returncode, result.stderr) == (0, b"f")
    image = Image.open(BytesIO(result.stdout))
    pixels = [image.getpixel(position) for position in ((0, 0), (10, 3), (127, 123))]
    assert (image.size, pixels) == ((128, 124), [(0, 0, 0), (107, 24, 49), (255, 255, 255)])


def test_only_a_screenshot_is_replaced_without_force(run, tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "a.png")
    assert b"without --force" in run("run --screenshot a.png").stderr
    assert run("run --screenshot a.png --force").returncode == 0
    assert run("run --screenshot a.png --limit 1").returncode == 4
    with Image.open(tmp_path / "a.png") as image:
        assert image.getpixel((10, 3)) == (0, 0, 0)


@pytest.mark.parametrize(
    "name, source, expected_message",
    [("a.jpg", SOURCE, b"is .png, not .jpg"), ("a.png", SOURCE[18:], b"add --extension video")],
)
def test_usage_errors_come_before_the_run(run, tmp_path, name, source, expected_message):
    result = run(f"run --screenshot {name}", source)
    assert (result.returncode, result.stdout) == (2, b"")
    assert expected_message in result.stderr and not (tmp_path / name).exists()
