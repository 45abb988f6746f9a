import pytest


@pytest.fixture(autouse=True)
def _in_a_folder_in_2027(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TIDESCALE_NOW", "2027-01-04T12:00Z")
