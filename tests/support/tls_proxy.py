"""A proxy that ends TLS in front of a port on loopback, and passes each request on unchanged."""

import ssl
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/radar-qc"  # under which it serves the page


@contextmanager
def tls_proxy(folder, port):
    """Gives the page's address."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, headers, data = 502, [], b"<html>Bad Gateway</html>"
            with suppress(OSError), closing(HTTPConnection("127.0.0.1", port)) as connection:
                connection.request(self.command, self.path.removeprefix(PREFIX), body, dict(self.headers))
                answer = connection.getresponse()
                status, headers, data = answer.status, answer.getheaders(), answer.read()
            with suppress(OSError):
                self.send_response_only(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = forward

    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}{PREFIX}/"
        finally:
            server.shutdown()
