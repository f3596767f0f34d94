"""The ways in which a job ends without a result."""

import html

from qgis.gui import QgisInterface


class JobError(Exception):
    """A job cannot start or has failed. The message is for the user."""


class CancelledError(Exception):
    """The user stopped the job."""


def complain(iface: QgisInterface, message: str) -> None:
    """Show a problem in the message bar, which reads markup."""
    iface.messageBar().pushCritical("CellTrail", html.escape(message, quote=False))
