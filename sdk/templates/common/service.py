"""A service that keeps notes in memory. Usage: service.py [PORT], where 0 is any free port."""

import json
import sys
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "example-token"
NOTES: dict[str, dict[str, str]] = {}


def answer(method: str, target: str, body: dict[str, str]) -> tuple[int, object]:
    url = urlsplit(target)
    match method, url.path.split("/")[1:]:
        case "GET", ["account"]:
            return 200, {"id": "example-account"}
        case "GET", ["notes"]:
            marks = parse_qs(url.query).get("mark")
            return 200, [note for note in NOTES.values() if not marks or note["mark"] in marks]
        case "POST", ["notes"]:
            key = uuid.uuid4().hex
            NOTES[key] = {"mark": "", **body, "id": key}
            return 201, NOTES[key]
        case "GET", ["notes", key] if key in NOTES:
            return 200, NOTES[key]
        case "PUT", ["notes", key] if key in NOTES:
            NOTES[key]["text"] = body.get("text", "")
            return 200, NOTES[key]
        case "DELETE", ["notes", key] if key in NOTES:
            return 200, NOTES.pop(key)
    return 404, {"message": "not found"}


class Handler(BaseHTTPRequestHandler):
    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.headers.get("authorization") == f"Bearer {TOKEN}":
            status, reply = answer(self.command, self.path, json.loads(body or "{}"))
        else:
            status, reply = 401, {"message": "wrong token"}
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = serve


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8750), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
