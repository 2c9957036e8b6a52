import weakref
from dataclasses import dataclass

from comnsense_ros.core.sharing import Receiver, Sender


@dataclass(frozen=True)
class Part:
    content: object


def test_an_unchanged_object_is_sent_once_and_stays_the_same_object():
    sender, receiver, large = Sender(Part), Receiver(), Part("x" * 10_000)
    first = receiver.loads(sender.dumps([Part((large, large, 1))]))
    message = sender.dumps([Part((large, 2))])
    second = receiver.loads(message)
    assert (first, second) == ([Part((large, large, 1))], [Part((large, 2))])
    assert second[0].content[0] is first[0].content[0]
    assert len(message[1]) < 1000


def test_the_receiver_forgets_what_the_sender_has_dropped_and_mistakes_nothing_for_it():
    sender, receiver = Sender(Part), Receiver()
    first = weakref.ref(receiver.loads(sender.dumps(Part(0))))
    for number in range(1, 50):  # Python gives these the dead one's address
        assert receiver.loads(sender.dumps(Part(number))) == Part(number)
    assert first() is None
