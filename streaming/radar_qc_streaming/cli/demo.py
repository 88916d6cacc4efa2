"""radar-qc demo."""

from pathlib import Path
from typing import Annotated

from typer import Option

from radar_qc_streaming.cli.options import Host, Port

Out = Annotated[Path, Option(metavar="DIR", file_okay=False, help="Where to work; replaces an earlier demo there.")]


def demo(
    out: Out = Path("demo"),
    volumes: Annotated[int, Option(min=1, max=1000, help="How many volumes to send at once.")] = 12,
    serve: Annotated[bool, Option("--serve", help="Stay up, with the page and three radars.")] = False,
    kafka: Annotated[str | None, Option(metavar="HOST:PORT", help="Go through this Kafka, not a drop folder.")] = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """Send a simulated radar's volumes through the service, and draw one before and after."""
    from radar_qc_streaming.cli.demo_feed import run_demo

    run_demo(out, volumes, serve=serve, kafka=kafka, host=host, port=port)
