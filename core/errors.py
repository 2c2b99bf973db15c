"""The engine's exceptions and warnings."""


class InputError(ValueError):
    """The input is at fault. The message names it, the cause and the way out."""


class Cancelled(Exception):
    """The user stopped the job. An event listener raises this to unwind it."""


class LandloreWarning(UserWarning):
    """The job went on, but something about its input is worth knowing."""
