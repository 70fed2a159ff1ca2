"""The throughput that each tool takes from one nginx worker that serves a file. Needs root."""
import socket

from .common import Bench, wait_until
from .servers import SECONDS, Server, compare

HOST = "127.0.0.1"
TEMPORARY = "".join(f"{kind}_temp_path .; "
                    for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def run(bench: Bench) -> None:
    port = free_port()
    (bench.folder / "index.html").write_text("dwell\n" * 200)
    (bench.folder / "nginx.conf").write_text(
        "daemon off; master_process off; user root; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {TEMPORARY} server {{ listen {HOST}:{port}; root .; }} }}\n")
    with bench.start("nginx", "-p", bench.folder, "-c", "nginx.conf", "-e", "stderr") as nginx:
        wait_until((bench.folder / "nginx.pid").exists)  # Written once it listens.
        load = ("wrk", "-t", 1, "-c", 32, "-d", SECONDS, f"http://{HOST}:{port}/index.html")
        compare(bench, Server(nginx.pid, load, r"Requests/sec:\s+([\d.]+)"))
