import unittest
from dataclasses import dataclass, field
from typing import Annotated

from isoform_sdk import REPLACE, omitted, plan
from isoform_sdk.schema import derive, dump, load


@dataclass
class Disk:
    zone: Annotated[str, REPLACE]
    size: int = 10


@dataclass
class Server:
    boot: Disk | None = None
    disks: list[Disk] = field(default_factory=list)


SCHEMA = derive(Server)


class SchemaTest(unittest.TestCase):
    def test_nested_dataclasses_make_the_round_trip(self) -> None:
        server = load(Server, {"disks": [{"zone": "a"}]})
        self.assertEqual(server, Server(disks=[Disk("a")]))
        self.assertEqual(dump(server), {"disks": [{"zone": "a", "size": 10}]})

    def test_defaults_stay_out_of_an_object_that_may_grow(self) -> None:
        data: object = {"boot": {}, "disks": [{}]}
        plan.fill(SCHEMA, data, ["/boot"])
        self.assertEqual(data, {"boot": {}, "disks": [{"size": 10}]})

    def test_a_default_that_read_never_saw_is_left_out(self) -> None:
        omitted.watch(Server)
        server = Server(Disk("a"))
        self.assertEqual(omitted.dump_given(server), {"boot": {"zone": "a"}})
        server.disks.append(Disk("b"))
        server.boot = Disk("a", 10)
        disks = [{"zone": "b", "size": 10}]
        expected = {"boot": {"zone": "a", "size": 10}, "disks": disks}
        self.assertEqual(omitted.dump_given(server), expected)

    def test_only_marked_changes_replace(self) -> None:
        old = {"disks": [{"zone": "a", "size": 1}, {"zone": "a"}]}
        new = {"disks": [{"zone": "a", "size": 2}, {"zone": "b"}]}
        self.assertEqual(list(plan.replacements(SCHEMA, old, new, [])), [("disks[1].zone", True)])

    def test_an_unknown_parent_may_replace(self) -> None:
        found = plan.replacements(SCHEMA, {"boot": {"zone": "a"}}, {"boot": None}, ["/boot"])
        self.assertEqual(list(found), [("boot.zone", False)])
