"""Proxies and certificates, as company networks have them. Everything runs on loopback."""

import json
import shutil
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from brake import _core
from support.cycles_double import CyclesDouble
from support.replies import stops
from support.team import Member, denial

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("openssl"),
    reason="needs openssl, and a system whose roots SSL_CERT_FILE replaces",
)

NAME = "cycles.corp.invalid"


def certificate(folder, name, names=f"IP:127.0.0.1,DNS:localhost,DNS:{NAME}"):
    key, public = folder / f"{name}.key", folder / f"{name}.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    command += f" -subj /CN={name} -addext basicConstraints=critical,CA:FALSE"
    command += f" -addext subjectAltName={names}"
    subprocess.run([*command.split(), "-keyout", key, "-out", public], check=True)
    return public, key


def serving(files, client=None):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*files)
    if client:
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.load_verify_locations(client)
    server = CyclesDouble(tls=tls)
    server.fund(100)
    return server


class Proxy(ThreadingHTTPServer):
    """Answers CONNECT with `status`, and tunnels to the port asked for on this machine."""

    status = 200

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Tunnel)
        self.asked = []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"


class Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.asked.append((self.path, self.headers["Proxy-Authorization"]))
        self.send_response_only(self.server.status)
        self.end_headers()
        if self.server.status == 200:
            with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
                threading.Thread(target=pour, args=(self.connection, far), daemon=True).start()
                pour(far, self.connection)


def pour(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


@pytest.fixture
def proxy():
    with Proxy() as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def files(machine):
    return certificate(machine.root, "server")


@pytest.mark.parametrize(
    ("system", "extra", "cause"),
    [
        pytest.param("server.pem", None, "", id="in the system's roots"),
        pytest.param("other.pem", "server.pem", "", id="in NODE_EXTRA_CA_CERTS"),
        pytest.param("server.pem", "other.pem", "", id="the extra roots take nothing away"),
        pytest.param("server.pem", "missing.pem", "", id="nor does a missing file"),
        pytest.param("missing.pem", "server.pem", "", id="an image with no roots"),
        pytest.param("other.pem", "windows.pem", "", id="a bundle with a BOM and CRLF"),
        pytest.param("other.pem", None, "UnknownIssuer", id="untrusted"),
        pytest.param("missing.pem", None, "UnknownIssuer", id="bundled roots stand in"),
        pytest.param("other.pem", "missing.pem", "missing.pem, where no PEM", id="a wrong path"),
    ],
)
def test_a_certificate_is_trusted_or_stops_the_agent(machine, files, system, extra, cause):
    other, _ = certificate(machine.root, "other")
    bundle = "\ufeff" + files[0].read_text() + other.read_text()
    (machine.root / "windows.pem").write_text(bundle, newline="\r\n")
    env = {"SSL_CERT_FILE": str(machine.root / system)}
    if extra:
        env["NODE_EXTRA_CA_CERTS"] = str(machine.root / extra)
    with serving(files) as server:
        reply = Member(machine, server, **env).ask()
    assert (bool(server.received), stops(reply)) == (not cause, bool(cause))
    assert cause in denial(reply)


@pytest.mark.parametrize("mode", ["flat", "dollars"])
def test_a_certificate_for_another_name_is_no_outage(machine, mode):
    files = certificate(machine.root, "server", "IP:127.0.0.2")
    with serving(files) as server:
        env = {"NODE_EXTRA_CA_CERTS": str(files[0]), "BRAKE_TEAM_MODE": mode}
        reply = Member(machine, server, **env).ask()
    assert (server.received, "not valid for name" in reply["stopReason"]) == ([], True)


@pytest.mark.parametrize(("key", "sent"), [("client.key", True), ("server.key", False)])
def test_claude_codes_client_certificate_is_shown(machine, files, key, sent):
    client, _ = certificate(machine.root, "client")
    env = {
        "CLAUDE_CODE_CLIENT_CERT": str(client),
        "CLAUDE_CODE_CLIENT_KEY": str(machine.root / key),
    }
    with serving(files, client) as server:
        reply = Member(machine, server, NODE_EXTRA_CA_CERTS=str(files[0]), **env).ask()
    assert (bool(server.received), reply == {}) == (sent, sent)


def behind(proxy, machine, server, files):
    return Member(
        machine,
        server,
        CYCLES_BASE_URL=f"https://{NAME}:{server.port}",
        HTTPS_PROXY=proxy.url.replace("//", "//ana:p%40ss@"),
        NODE_EXTRA_CA_CERTS=str(files[0]),
    )


@pytest.mark.parametrize(("status", "stopped"), [(200, False), (407, True), (502, False)])
def test_a_proxy_is_used_and_its_refusal_is_no_outage(machine, files, proxy, status, stopped):
    proxy.status = status
    with serving(files) as server:
        reply = behind(proxy, machine, server, files).ask()
    assert proxy.asked == [(f"{NAME}:{server.port}", "Basic YW5hOnBAc3M=")]
    assert (stops(reply), bool(server.received)) == (stopped, status == 200)
    assert "p%40ss" not in json.dumps(reply)


@pytest.mark.parametrize(("no_proxy", "direct"), [("a.invalid localhost", True), ("host", False)])
def test_no_proxy_is_read_from_the_environment(files, proxy, monkeypatch, no_proxy, direct):
    monkeypatch.setenv("https_proxy", proxy.url)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(files[0]))
    with serving(files) as server:
        url = f"https://localhost:{server.port}/v1/balances?tenant=acme"
        status, _, _ = _core.http_request(url, [], None, 10_000, direct=False)
    assert (status, not proxy.asked) == (401, direct)


@pytest.mark.parametrize(("folder", "reached"), [("", True), ("project", False)])
def test_commands_take_the_ca_from_the_users_settings_only(machine, files, folder, reached):
    settings = machine.home / folder / ".claude" / "settings.json"
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(json.dumps({"env": {"NODE_EXTRA_CA_CERTS": str(files[0])}}))
    with serving(files) as server:
        assert Member(machine, server).status()["reachable"] is reached
