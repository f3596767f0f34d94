"""The ways in which a job ends without a result."""


class JobError(Exception):
    """A job cannot start or has failed. The message is for the user."""


class CancelledError(Exception):
    """The user stopped the job."""
