"""radar-qc dead-letters and resend."""

from typing import Annotated

from typer import Argument, Exit, Option

from radar_qc._util.text import printable
from radar_qc.cli.console import complain
from radar_qc.cli.options import ConfigFile
from radar_qc.errors import InputError, UsageError
from radar_qc_streaming.cli.inspect import TIME, Json, print_json, print_table
from radar_qc_streaming.cli.options import Kafka, State, Topics, Wait
from radar_qc_streaming.cli.target import open_target
from radar_qc_streaming.core.logs import describe
from radar_qc_streaming.core.messages import DeadLetter


def dead_letters(
    json: Json = False, state: State = None, kafka: Kafka = None, topics: Topics = None, config_file: ConfigFile = None
) -> None:
    """List the inputs that were set aside, and why."""
    letters = open_target(**locals()).dead_letters()
    if json:
        print_json(letters)
    else:
        rows = [(one.id, f"{one.published:{TIME}}", one.radar or "-", one.name, one.cause) for one in letters]
        print_table(("id", "time (UTC)", "radar", "name", "cause"), rows)


def resend(
    wanted: Annotated[list[str] | None, Argument(metavar="[ID]...", help="Ids or file names of dead letters.")] = None,
    every: Annotated[bool, Option("--all", help="Every dead letter.")] = False,
    state: State = None,
    kafka: Kafka = None,
    topics: Topics = None,
    wait: Wait = 60,
    config_file: ConfigFile = None,
) -> None:
    """Have the service try again what it set aside, once the cause is mended."""
    from radar_qc_streaming.core.client import another_try

    if bool(wanted) == every:
        raise UsageError("give the dead letters to send again, or --all")
    deployment = open_target(config_file, state=state, kafka=kafka, topics=topics)
    letters, failed = deployment.dead_letters(), False
    if unknown := set(wanted or ()) - {word for letter in letters for word in (letter.id, letter.name)}:
        raise UsageError(f"no dead letter is called {', '.join(sorted(unknown))}; see `radar-qc dead-letters`")
    for letter in (letter for letter in letters if every or {letter.id, letter.name} & set(wanted or ())):
        try:
            outcome = deployment.ask(another_try(letter), wait)
            if isinstance(outcome, DeadLetter):
                raise InputError(describe(outcome))
            print(printable(describe(outcome) if outcome else f"{letter.name}: queued for the service"))
            wait = wait if outcome else 0
        except InputError as error:
            complain(error)
            failed = True
    if failed:
        raise Exit(1)
