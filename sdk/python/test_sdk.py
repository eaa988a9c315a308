import unittest
from dataclasses import dataclass, field
from typing import Annotated

from isoform_sdk import REPLACE, omitted
from isoform_sdk.schema import derive, dump, load


@dataclass
class Disk:
    zone: Annotated[str, REPLACE]
    size: int = 10


@dataclass
class Server:
    boot: Disk | None = None
    disks: list[Disk] = field(default_factory=list)


class SchemaTest(unittest.TestCase):
    def test_nested_dataclasses_make_the_round_trip(self) -> None:
        server = load(Server, {"disks": [{"zone": "a"}]})
        self.assertEqual(server, Server(disks=[Disk("a")]))
        self.assertEqual(dump(server), {"disks": [{"zone": "a", "size": 10}]})

    def test_the_schema_has_what_the_host_plans_by(self) -> None:
        disk = derive(Server)["properties"]["disks"]["items"]["properties"]
        self.assertEqual((disk["zone"]["x-replace"], disk["size"]["default"]), (True, 10))

    def test_a_default_that_read_never_saw_is_left_out(self) -> None:
        omitted.watch(Server)
        server = Server(Disk("a"))
        self.assertEqual(omitted.dump_given(server), {"boot": {"zone": "a"}})
        server.disks.append(Disk("b"))
        server.boot = Disk("a", 10)
        disks = [{"zone": "b", "size": 10}]
        expected = {"boot": {"zone": "a", "size": 10}, "disks": disks}
        self.assertEqual(omitted.dump_given(server), expected)
