"""Debian's nginx in front of a service, with the documented configuration and a certificate of its own."""

import re
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.support.servers import Process, free_port, program

MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"


class Nginx(Process):
    """Its `url` is known before the service starts, which needs it as a setting."""

    def __init__(self, folder):
        self.folder, self.port, self.certificate = folder, free_port(), folder / "fullchain.pem"
        self.url = f"https://127.0.0.1:{self.port}/coexpo"
        subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", folder / "privkey.pem", "-out", self.certificate]
        command = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files]
        subprocess.run(command, check=True, capture_output=True)
        command = [program("nginx"), "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]
        super().__init__(command, folder / "nginx.log")

    def before(self, server):
        [block] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)
        here = {"443": f"127.0.0.1:{self.port}", "/etc/ssl/coexpo": self.folder, "8000": server.port}
        block = re.sub("|".join(here), lambda found: str(here[found[0]]), block)
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        main = "daemon off; master_process off; pid nginx.pid; events {}"
        (self.folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {scratch} {block} }}")
        return self

    def ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
