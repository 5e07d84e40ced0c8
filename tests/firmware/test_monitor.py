"""From readings to events."""

import pytest

from board_kit import Noise, allocated, array, blobs, cf, math, refuses
from scenarios import run


def events_of(answers, hold, unknown):
    """For a model that answers as it is told, where - is declining: the event and the state after each."""
    from chipfit.signal.monitor import Monitor

    monitor = Monitor(None, lambda x: None if x == "-" else x, None, hold, unknown, ["a", "b"])
    steps = [(monitor.push(answer) or ".", monitor.state or ".") for answer in answers]
    return ["".join([step[place] for step in steps]) for place in (0, 1)]


@pytest.mark.parametrize(
    ("answers", "hold", "unknown", "events", "states"),
    [
        ("aa-b", 0, None, "aa.b", "aaab"),
        ("aa-b", 0, "?", "aa?b", "aa?b"),
        ("aa-abb", 1, None, "a..ab.", "aa.abb"),
        ("aaabbaab-ababa", 3, None, "..a...........", "..aaaaaaaaaaaa"),
        ("aaabbabbb", 3, None, "..a....b.", "..aaaaabb"),
        ("aaa--ccc", 3, None, "..a....c", "..aaaaac"),
        ("aa--aa", 2, None, ".a...a", ".aa..a"),
        ("aa--aa", 2, "?", ".a.?.a", ".aa??a"),
    ],
)
def test_what_is_an_event(board, answers, hold, unknown, events, states):
    assert run(board, events_of, answers, hold, unknown) == [events, states]


def streamed(kind, cutting, length, script):
    """A model of two tones hears a script of (period, loudness, readings). Its events by push and by feed,
    and what hearing the script once more allocates in each way."""
    noise = Noise(1)

    def tone(period, loudness, count):
        return [
            int(loudness * math.sin(2 * math.pi * t / period) + 40 * noise.normal()) for t in range(count)
        ]

    features = cf.Features(1, length)
    model = (
        cf.LDA(features.n_features, 2, ["slow", "fast"], features=features)
        if kind == "lda"
        else cf.Novelty(features.n_features, features)
    )
    for name, period in (("slow", 16), ("fast", 5)) * 30:
        x = tone(period, 900 + 200 * noise.uniform(), length + 9)[noise.choice(range(9)) :][:length]
        model.learn(x, name) if kind == "lda" else model.learn(x)
    if kind == "lda":
        model.train()
        model.decline_limit = 2.5
    for name, value in cutting.items():
        setattr(model, name, value)
    stream = [x for part in script for x in tone(*part)]
    monitor = model.monitor()
    pushed = [(at, name) for at, x in enumerate(stream) if (name := monitor.push(x))]
    for size in (7, len(stream)):
        monitor.reset()
        blocks = [array("h", stream[at : at + size]) for at in range(0, len(stream), size)]
        assert [name for block in blocks for name in monitor.feed(block)] == [name for _, name in pushed]
    if cf.backend() == "python":
        return pushed, None
    blocks = [array("h", stream[at : at + 70]) for at in range(0, len(stream), 70)]

    def reader(given):
        place = [0]

        def read():
            place[0] = (place[0] + 1) % len(given)
            return given[place[0]]

        return read

    def through(verb, given):
        read = reader(given)
        return allocated(lambda: verb(read()), len(given))

    def watch(given):
        # Too fast for any board, so that the one warning comes before the measuring.
        events = model.monitor(rate_hz=1e8).watch(reader(given))
        return allocated(lambda: next(events), 3)

    return pushed, [
        through(monitor.push, stream),
        through(monitor.feed, blocks),
        watch(stream),
        watch(blocks),
    ]


def assert_events(found, expected, within):
    """Each comes after its start, and soon."""
    events, allocations = found
    assert [name for _, name in events] == [name for _, name in expected]
    assert all(0 < at - start <= within for (at, _), (start, _) in zip(events, expected, strict=True))
    assert allocations == [0] * 4


def test_each_known_burst_is_an_event(compiled):
    quiet = (9, 0, 100)
    script = [
        quiet,
        (16, 1000, 64),
        quiet,
        (16, 1000, 64),
        quiet,
        (3, 20000, 64),
        quiet,
        (5, 1000, 64),
        quiet,
    ]
    found = run(compiled, streamed, "lda", {"trigger": 300}, 64, script)
    assert_events(found, [(100, "slow"), (264, "slow"), (592, "fast")], 66)


def test_each_sound_is_an_event(compiled):
    quiet = (9, 0, 900)
    script = [quiet, (16, 1000, 512), quiet, (5, 1000, 512), quiet]
    events, allocations = run(compiled, streamed, "novelty", {"trigger_db": 15}, 512, script)
    assert len(events) == 2 and allocations == [0] * 4


@pytest.mark.parametrize("hop", [8, 32, 64])
def test_a_state_must_outlast_a_jolt(compiled, hop):
    script = [(16, 1000, 382), (3, 20000, 4), (16, 1000, 414), (5, 1000, 400)]
    found = run(compiled, streamed, "lda", {"hop": hop}, 64, script)
    assert_events(found, [(0, "slow"), (800, "fast")], 128 + 2 * hop)


def test_novelty_raises_an_alarm_and_ends_it(compiled):
    # The jolt lies across the end of a hop.
    script = [(16, 1000, 382), (3, 20000, 4), (16, 1000, 414), (9, 3000, 400), (5, 1000, 400)]
    found = run(compiled, streamed, "novelty", {}, 64, script)
    assert_events(found, [(0, "normal"), (800, "novel"), (1200, "normal")], 192)


def test_rows_and_refusals(board):
    def scenario():
        rows, labels = blobs(60)
        model = cf.LDA(3, 3)
        refuses(model.monitor)
        model.fit(cf.Dataset(rows, labels))
        monitor = model.monitor(hold=2)
        pushed = [monitor.push(rows[at]) for at in (0, 3, 1, 0, 1, 4)]
        for wrong in ([1, 2], [1, 2, float("nan")]):
            refuses(monitor.push, wrong)
        for options in ({"hold": -1}, {"hop": 2}, {"unknown": 1}, {"hold": 1.5}):
            refuses(model.monitor, **options)
        assert "predicts values" in refuses(cf.Ridge(3, 1).monitor)
        return pushed, list(monitor.feed(array("f", rows[2] * 2 + rows[0] * 2))), monitor.state

    assert run(board, scenario) == ([None, "a", None, None, None, "b"], ["c", "a"], "a")
