"""`edge-cl serve`."""

import os
import platform
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from edge_cl.cli.options import Device, Home, Json
from edge_cl.cli.output import note, show

_ACCESS = "Access from other machines"


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 takes any free one.")] = 8470,
    open_page: Annotated[bool, Option("--open", help="Open the page in a browser, if there is one.")] = False,
    watch: Annotated[Path | None, Option(metavar="CONFIG", help="Also watch the sources in this file.")] = None,
    host: Annotated[
        str, Option(help="The address to listen on; 0.0.0.0 for all.", rich_help_panel=_ACCESS)
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(
            envvar="EDGE_CL_TOKEN", help="The secret of every request; needed with --host.", rich_help_panel=_ACCESS
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Also answer to this host name. Can be repeated.", rich_help_panel=_ACCESS),
    ] = None,
    certificate: Annotated[
        Path | None, Option(help="Serve HTTPS, so that phones grant the camera. A PEM file.", rich_help_panel=_ACCESS)
    ] = None,
    key: Annotated[Path | None, Option(help="The certificate's key.", rich_help_panel=_ACCESS)] = None,
    device: Device = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Serve the page and the HTTP API for all learners, until Ctrl-C."""
    from edge_cl import devices
    from edge_cl.home import Home as HomeFolder
    from edge_cl.server.run import Options, run

    if device is not None:
        devices.load_profile(device)
        os.environ[devices.VARIABLE] = device
    folder = HomeFolder(home)

    def started(url: str) -> None:
        lines = [f"edge-cl is at {url}/", f"Its learners are in {folder.folder}. Press Ctrl-C to stop."]
        if host in ("0.0.0.0", "::"):
            name = platform.node().partition(".")[0].lower()
            lines[0] += f"  From other machines, try {url.replace('127.0.0.1', f'{name}.local')}/"
        show({"url": url, "home": folder.folder}, as_json, *lines)
        if open_page:
            _open_browser(url)

    run(folder, Options(host, port, token or None, allow_host or (), certificate, key, watch), started)


def _open_browser(url: str) -> None:
    import threading
    import webbrowser

    # Without a screen, `webbrowser` would start a text browser over the server's terminal.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        note("There is no screen here, so open that address yourself.")
    else:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()  # some browsers block
