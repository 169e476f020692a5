"""A watch of a microphone, on the sound's own clock, with the real backbone."""

import numpy as np
import pytest

from benchmarks.listening import Room
from edge_cl import Learner, StateError
from edge_cl.kinds.sound.decoding import read_sound

RATE = 16_000
random = np.random.default_rng(0)


def hiss(seconds, level=0.003):
    return random.normal(0, level, round(seconds * RATE))


def motor(seconds, pitch=120, level=0.02):
    time = np.arange(round(seconds * RATE)) / RATE
    return hiss(seconds) + level * sum(np.sin(2 * np.pi * pitch * n * time) / n for n in range(1, 9))


def beep(seconds=0.6):
    return hiss(seconds) + 0.5 * np.sin(np.arange(round(seconds * RATE)))


@pytest.fixture
def listen(tmp_path):
    """Give a room whose learner knows the sounds that these functions make."""
    rooms = []

    def listen(**sounds):
        learner = Learner(backbone="sound")
        learner.learn_many(((make(), RATE), label) for label, make in sounds.items() for _ in range(6))
        rooms.append(Room(learner, tmp_path))
        return rooms[-1]

    yield listen
    rooms[0].watch.close()


def oven():
    return np.concatenate([hiss(0.2), beep(), hiss(0.2)])


def changes(labels):
    return [label for n, label in enumerate(labels) if n == 0 or label != labels[n - 1]]


def test_a_steady_sound_keeps_its_label_under_a_beep_and_for_next_to_nothing(listen):
    room = listen(pump=lambda: motor(1), oven=oven)
    assert changes(room.play(hiss(5), motor(60))) == [None, "pump"]
    before = room.watch.judge.embedded
    assert changes(room.play(motor(120))) == ["pump"]
    assert room.watch.judge.embedded - before <= 4
    assert changes(room.play(motor(1), beep(), motor(8), hiss(8))) == ["pump", "oven", "pump", None]


@pytest.mark.slow
def test_the_owner_teaches_the_rooms_quiet_and_a_machine_from_the_watch(listen):
    room = listen()
    for label, sound in ("quiet", hiss), ("pump", motor), ("quiet", hiss):
        room.play(sound(8))
        for _ in range(4):
            room.play(sound(2))
            room.teacher.teach(label)
    assert changes(room.play(hiss(5), motor(50), hiss(10))) == ["quiet", "pump", "quiet"]


def test_a_short_sound_can_be_taught_for_a_while_and_then_does_not_ring_again(listen):
    room = listen(pump=lambda: motor(1))
    room.play(hiss(2, 0.002), beep(), hiss(8, 0.002))
    assert room.watch.judge.frame.seconds == 1
    room.teacher.teach("oven")
    assert room.watch.state.label is None
    assert changes(room.play(hiss(1, 0.002), beep(), hiss(8, 0.002))) == [None, "oven", None]


def test_a_long_stranger_waits_for_a_label_once_and_so_does_the_room(listen):
    room = listen(oven=oven)
    room.play(hiss(20))
    assert len(room.watch.state.unsure) == 1
    room.play(motor(12), hiss(1))
    assert len(room.watch.state.unsure) == 2


def test_a_machine_that_is_followed_by_silence_is_not_taught_for_it(listen):
    room = listen(pump=lambda: motor(1))
    assert changes(room.play(motor(5), hiss(3, 0)))[-2:] == ["pump", None]
    with pytest.raises(StateError):
        room.teacher.teach("quiet")


def test_a_room_is_unusual_for_the_learner_of_a_machine_but_not_for_that_of_a_beep(listen, tmp_path):
    room = listen(healthy=lambda: motor(1))
    room.play(motor(10, pitch=310))
    assert room.watch.state.state == "quiet"
    room.play(motor(10))
    assert room.watch.state.unusual is False
    room.play(motor(10, pitch=310))
    assert room.watch.state.unusual is True


def test_a_rooms_hiss_is_not_breaking_glass(data, tmp_path):
    learner = Learner(backbone="sound")
    learner.learn_many((path, "glass") for path in sorted((data / "home_sounds/glass_break").iterdir())[::4])
    room = Room(learner, tmp_path)
    assert set(room.play(hiss(10))) == {None}
    assert "glass" in room.play(read_sound(sorted((data / "home_sounds/glass_break").iterdir())[4]), hiss(2))
    room.watch.close()
