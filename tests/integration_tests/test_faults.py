from tests.benchmarks import faults


def test_a_killed_updater_leaves_a_whole_generation(tmp_path):
    outcomes = faults.kill(tmp_path, times=len(faults.STAGES), size=30, idle=7)

    assert outcomes["old"] + outcomes["new"] == len(faults.STAGES)


def test_a_failed_write_is_reported_and_leaves_the_old_generation(tmp_path):
    assert faults.fail_writes(tmp_path, times=4, size=30)["refused"] >= 2


def test_racing_writers_lose_nothing_and_readers_never_see_half(tmp_path):
    assert faults.race(tmp_path, writers=3, readers=2, rounds=2, size=5, idle=40)["reads"] >= 4
