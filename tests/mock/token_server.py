"""A registry's token server: `token_server.py PORT TOKEN`.

It gives TOKEN for a GET with the login `user:fake-password`, or for a POST that trades the refresh token `fake-refresh`.
"""

import base64
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

LOGIN = "Basic " + base64.b64encode(b"user:fake-password").decode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer("token", self.headers["authorization"] == LOGIN)

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["content-length"])).decode())
        is_complete = form["grant_type"] == ["refresh_token"] and {"service", "scope", "client_id"} <= form.keys()
        self.answer("access_token", is_complete and form["refresh_token"] == ["fake-refresh"])

    def answer(self, field, is_granted):
        self.send_response(200 if is_granted else 401)
        self.end_headers()
        self.wfile.write(json.dumps({field: sys.argv[2]} if is_granted else {"details": "no"}).encode())


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
