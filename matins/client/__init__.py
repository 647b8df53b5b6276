"""The one façade that every surface calls. Its methods are split by noun."""

from matins.client.audit import AuditMethods
from matins.client.calls import CallMethods
from matins.client.deliveries import DeliveryMethods
from matins.client.incidents import IncidentMethods
from matins.client.jobs import JobMethods
from matins.client.operations import OperationMethods
from matins.client.pings import PingMethods
from matins.client.questions import QuestionMethods
from matins.client.results import ResultMethods
from matins.client.sending import SendingMethods
from matins.client.steps import StepMethods


class Matins(
    JobMethods,
    CallMethods,
    StepMethods,
    QuestionMethods,
    ResultMethods,
    DeliveryMethods,
    SendingMethods,
    IncidentMethods,
    PingMethods,
    OperationMethods,
    AuditMethods,
):
    """A client with the same settings as the CLI. It is safe to share between threads.

    Wherever a method takes `job`, that is an id, or a name in any letter case.
    """
