"""Commands about questions and replies."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from matins.cli.common import AnyJob, AsJson, RunId, client
from matins.cli.run_views import how_to_answer
from matins.cli.runs import WAIT, report_run
from matins.cli.terminal import print_json, relative, say, state, tell, warn
from matins.core.model.question import Question
from matins.core.steps import asking

if TYPE_CHECKING:
    from matins.client.internal import Client

QuestionId = Annotated[
    str, typer.Argument(metavar="QUESTION", help="A question's id, from `matins questions`.")
]


def questions(
    job: AnyJob = None,
    closed_too: Annotated[bool, typer.Option("--all", help="The closed ones too.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the questions that wait for an answer, each in full.

    matins questions
    matins questions invoices --all
    """
    found = client().questions(job, all=closed_too)
    if as_json:
        print_json(found)
        return
    if not found:
        tell("No question has been asked." if closed_too else "No question is open.")
    for each in found:
        when = f"asked {relative(each.asked_at)}" + f", expires {relative(each.expires_at)}" * (
            each.state == "open"
        )
        say((each.id, "bold"), "", each.job_name or each.job_id, "", state(each.state), "", (when, "dim"))
        say("\n".join(f"  │ {line}" for line in each.text.split("\n")))
        say((f"  {how_to_answer(each) if each.state == 'open' else each.outcome}\n", "dim"))


def answer(
    question: QuestionId,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="One of its choices, if it has any.")],
    as_json: AsJson = False,
) -> None:
    """Answer a question. The first answer wins.

    matins answer 7c1e0b9a52d4f863 yes
    """
    _report(matins := client(), matins.answer(question, " ".join(text)), as_json)


def approve(question: QuestionId, as_json: AsJson = False) -> None:
    """Let a run start, or an agent make its tool call.

    matins approve 7c1e0b9a52d4f863
    """
    _report(matins := client(), matins.approve(question), as_json)


def reject(
    question: QuestionId,
    reason: Annotated[
        list[str] | None, typer.Argument(metavar="[REASON]", help="An agent is told it.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Refuse a start or a tool call.

    matins reject 7c1e0b9a52d4f863 "Not before Monday"
    """
    _report(matins := client(), matins.reject(question, " ".join(reason or [])), as_json)


def reply(
    which: RunId,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="What to say to the agent.")],
    wait: Annotated[bool, WAIT] = False,
    as_json: AsJson = False,
) -> None:
    """Go on with an agent's conversation, in a new run.

    matins reply 3f9c2a7be01d44a8 "Tell me more about the second item" --wait
    """
    report_run(matins := client(), matins.reply(which, " ".join(text)), wait=wait, as_json=as_json)


def ask(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The question.")],
    choices: Annotated[
        list[str] | None, typer.Option("--choice", metavar="TEXT", help="An answer to choose. Repeatable.")
    ] = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Default: the job's --ask-timeout.")
    ] = None,
    default: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The answer if none comes. Without one, the run fails.")
    ] = None,
) -> None:
    """In a job's script: ask a person, and print the answer. The script starts again from the top once it has come.

    matins ask "Which region?"
    answer=$(matins ask "Send them?" --choice yes --choice no --timeout 4h --default no)
    """
    given = asking.ask(text, choices=choices, timeout=timeout, default=default)
    sys.stdout.buffer.write(f"{given}\n".encode())


def _report(matins: "Client", question: Question, as_json: bool) -> None:
    if job := matins.find_job(question.job_id):
        warn(matins.monitor.absent_roles(job, needs_beat=False))
    if as_json:
        print_json(question)
    else:
        say(f"{question.outcome} To watch its run: matins output {question.run_id} --follow")
