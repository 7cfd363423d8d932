import pytest

from tests.sim.grading.course.samples import write_spec


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    write_spec("lab.asm")


@pytest.fixture(params=["class", "class.zip"])
def download_path(request):
    return request.param
