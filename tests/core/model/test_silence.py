import pytest

from matins.core.model.silence import is_silent


@pytest.mark.parametrize(
    "output",
    [
        "",
        " \n",
        "[SILENT]",
        " silent ",
        "No_Reply",
        "NO REPLY\nwhy",
        "why\n\n[silent]\n",
        "[SILENT] all fine",
    ],
)
def test_silent(output):
    assert is_silent(output)


@pytest.mark.parametrize(
    "output",
    [
        "Silent night",
        "a\n[SILENT]\nb",
        "It said [SILENT]",
        "no reply from the host",
        "Host 3 is down. Ping:\nno reply\n",
        "Silent\nhosts: 3",
    ],
)
def test_not_silent(output):
    assert not is_silent(output)
