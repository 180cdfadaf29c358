from tests.release import surface


def test_what_users_rely_on_is_as_pinned():
    pinned = surface.SNAPSHOT.read_text("utf-8").splitlines()
    advice = "run `make reference` for an addition; what was released must stay"
    assert surface.render().splitlines() == pinned, advice
