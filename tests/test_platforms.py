import pytest

from scripts.check_platform import check


@pytest.mark.parametrize(
    ("system", "machine", "version", "advice"),
    [
        ("Windows", "AMD64", (3, 12), "use WSL"),
        ("Darwin", "x86_64", (3, 12), "Apple silicon"),
        ("Linux", "x86_64", (3, 10), "3.11 to 3.14"),
        ("Linux", "aarch64", (3, 15), "3.11 to 3.14"),
    ],
)
def test_an_install_that_cannot_work_stops_with_one_line(system, machine, version, advice):
    with pytest.raises(SystemExit, match=advice):
        check(system, machine, version)
