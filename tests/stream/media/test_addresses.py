"""The rule alone. Nothing here opens a connection."""

from ipaddress import ip_network

import pytest

from moodstream.stream.media.addresses import is_allowed


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 "  # noqa: SIM905
    "255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 "
    "64:ff9b::10.0.0.1 2002:a00:1:: 2001::1 192.0.0.9".split(),
)
def test_an_address_that_is_not_public_is_refused(address):
    assert not is_allowed(address, [])


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220::1", "::ffff:93.184.216.34"])
def test_a_public_address_is_allowed(address):
    assert is_allowed(address, [])


def test_an_operator_opens_just_the_networks_named():
    allowed = [ip_network("10.1.0.0/16")]
    assert is_allowed("10.1.2.3", allowed)
    assert not is_allowed("10.2.0.1", allowed)
