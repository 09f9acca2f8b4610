#!/usr/bin/env python3
"""Servers for the tests of the sandbox's proxy. Usage: servers.py DIR, in a network namespace of the test's own.

HTTPS on 443, HTTP on 80 and 5432, and a proxy with a login on 3128. DIR has tls/server.{pem,key}, and gets `requests`.
Any path echoes the request. /stream waits for DIR/go between two lines. /ws upgrades, and then echoes.
"""
import base64, json, os, socket, ssl, sys, threading, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DIR = sys.argv[1]


class Logging(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def note(self):
        body = self.rfile.read(int(self.headers.get("content-length") or 0)).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        line = json.dumps(dict(port=self.server.server_port, method=self.command, path=self.path, headers=headers, body=body))
        with open(os.path.join(DIR, "requests"), "a") as log:
            log.write(line + "\n")
        return line

    def start(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()


class Echo(Logging):
    def do_GET(self):
        line = self.note().encode()
        if self.path == "/stream":
            self.start(200, connection="close")
            self.wfile.write(b"first\n")
            while not os.path.exists(os.path.join(DIR, "go")):
                time.sleep(0.02)
            self.wfile.write(b"second\n")
        elif self.path == "/ws":
            self.start(101, connection="upgrade", upgrade="websocket")
            self.wfile.write(self.rfile.readline().strip() + b" " + self.headers["authorization"].encode() + b"\n")
            self.close_connection = True
        else:
            self.start(200, content_length=len(line), x_echo=self.headers.get("authorization", ""))
            for index in range(0, len(line), 7):
                self.wfile.write(line[index:index + 7])

    do_POST = do_GET


class Proxy(Logging):
    def do_CONNECT(self):
        self.note()
        if self.headers["proxy-authorization"] != "Basic " + base64.b64encode(b"me:proxy-pass-9").decode():
            return self.start(407, content_length=0)
        server = socket.create_connection(("203.0.113.7", int(self.path.rsplit(":", 1)[1])))
        self.start(200)
        threading.Thread(target=copy, args=(server, self.connection), daemon=True).start()
        copy(self.connection, server)
        self.close_connection = True

    def do_GET(self):
        self.note()
        self.start(200, content_length=0)


def copy(source, target):
    try:
        while data := source.recv(65536):
            target.sendall(data)
    except OSError:
        pass


class Quiet(ThreadingHTTPServer):
    def handle_error(self, *_):
        pass


for port, handler in [(443, Echo), (80, Echo), (5432, Echo), (3128, Proxy)]:
    server = Quiet(("0.0.0.0", port), handler)
    if port == 443:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"{DIR}/tls/server.pem", f"{DIR}/tls/server.key")
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()
print("ready", flush=True)
threading.Event().wait()
