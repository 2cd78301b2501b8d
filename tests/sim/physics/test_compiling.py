import time

from sim.physics.compiling import announce_compiling


def test_only_work_that_goes_on_is_announced_and_while_it_does(caplog):
    with announce_compiling():
        pass
    assert not caplog.messages
    deadline = time.monotonic() + 30
    with announce_compiling(after=0.01):
        while not caplog.messages:
            assert time.monotonic() < deadline
    (message,) = caplog.messages
    assert "Compiling" in message
