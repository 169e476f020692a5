"""`edge-cl serve`."""

import os
import platform
import sys
from pathlib import Path

from click import IntRange, Option

from edge_cl.cli import options as o
from edge_cl.cli.output import note, show


@o.command(
    Option(["--port"], type=IntRange(0, 65535), default=8470, show_default=True, help="0 takes any free one."),
    Option(["--open", "open_page"], is_flag=True, help="Open the page in a browser, if there is one."),
    Option(["--watch"], type=o.PATH, metavar="CONFIG", help="Also watch the sources in this file."),
    Option(["--host"], default="127.0.0.1", show_default=True, help="The address to listen on; 0.0.0.0 for all."),
    Option(["--token"], envvar="EDGE_CL_TOKEN", show_envvar=True, help="The secret of every request; --host needs it."),
    Option(["--allow-host"], multiple=True, metavar="NAME", help="Also answer to this host name. Can be repeated."),
    Option(["--prefix"], default="", metavar="PATH", help="Also answer below this path, if a proxy does not strip it."),
    Option(["--certificate"], type=o.PATH, help="Serve HTTPS, so that phones grant the camera. A PEM file."),
    Option(["--key"], type=o.PATH, help="The certificate's key."),
    o.DEVICE,
    *o.COMMON,
)
def serve(
    port: int,
    open_page: bool,
    watch: Path | None,
    host: str,
    token: str | None,
    allow_host: tuple[str, ...],
    prefix: str,
    certificate: Path | None,
    key: Path | None,
    device: str | None,
    as_json: bool,
) -> None:
    """Serve the page and the HTTP API for all learners, until Ctrl-C."""
    from edge_cl import devices
    from edge_cl.home import Home
    from edge_cl.server.gate import Access
    from edge_cl.server.run import Options, run

    if device is not None:
        devices.load_profile(device)
        os.environ[devices.VARIABLE] = device
    folder = Home()

    def started(url: str) -> None:
        lines = [f"edge-cl is at {url}/", f"Its learners are in {folder.folder}. Press Ctrl-C to stop."]
        if host in ("0.0.0.0", "::"):
            name = platform.node().partition(".")[0].lower()
            lines[0] += f"  From other machines, try {url.replace('127.0.0.1', f'{name}.local')}/"
        show({"url": url, "home": folder.folder}, as_json, *lines)
        if open_page:
            _open_browser(url)

    run(folder, Options(host, port, Access(token or None, allow_host, prefix), certificate, key, watch), started)


def _open_browser(url: str) -> None:
    import threading
    import webbrowser

    # Without a screen, `webbrowser` would start a text browser over the server's terminal.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        note("There is no screen here, so open that address yourself.")
    else:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()  # some browsers block
