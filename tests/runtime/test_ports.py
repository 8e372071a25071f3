import socket

from outfitter.runtime.ports import free_port, listens_within


def test_a_free_port_is_outside_the_ranges_that_ray_and_linux_hand_out():
    assert all(19_999 < free_port() < 32_768 for _ in range(50))


def test_a_port_that_is_taken_is_not_thereby_listening():
    with socket.socket() as server:
        server.bind(("127.0.0.1", port := free_port()))
        assert not listens_within(0.2, port)
        server.listen()
        assert listens_within(10, port)
