"""Stands in for a manager's webhooks."""

import json
import ssl
import tempfile
from http.server import BaseHTTPRequestHandler
from typing import Any


class Webhook(BaseHTTPRequestHandler):
    """Allows everything, and converts by changing apiVersion."""

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request", {})
        review["response"] = {"uid": request.get("uid"), "allowed": True}
        if review.get("kind") == "ConversionReview":
            wanted = {"apiVersion": request["desiredAPIVersion"]}
            converted = [item | wanted for item in request["objects"]]
            review["response"] |= {"result": {"status": "Success"}, "convertedObjects": converted}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


def tls(certificate_and_key: bytes) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile() as file:
        file.write(certificate_and_key)
        file.flush()
        context.load_cert_chain(file.name)
    return context
