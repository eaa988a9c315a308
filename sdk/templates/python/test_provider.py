import unittest
from unittest.mock import patch

from isoform_sdk import Call, ProviderError, State, http
from provider import Config, Inputs, Note, Outputs

CALL = Call(Config("http://notes.test", None))


class NoteTest(unittest.TestCase):
    def answer(self, status: int, body: bytes = b"") -> None:
        self.enterContext(patch.object(http, "transport", lambda _: http.Response(status, body)))

    def test_read_reports_the_live_text(self) -> None:
        self.answer(200, b'{"id": "1", "name": "a", "text": "edited"}')
        self.assertEqual(Note().read(CALL, "1"), State("1", Inputs("a", "edited"), Outputs("1")))

    def test_only_a_404_means_missing(self) -> None:
        self.answer(404)
        self.assertIsNone(Note().read(CALL, "1"))
        self.answer(403)
        self.assertRaises(ProviderError, Note().read, CALL, "1")

    def test_a_create_that_the_server_fails_may_have_happened(self) -> None:
        self.answer(502)
        with self.assertRaises(ProviderError) as raised:
            Note().create(CALL, Inputs("a"))
        self.assertTrue(raised.exception.indeterminate)
