"""The errors that mean "the request cannot be met", as opposed to a fault in bentcoin."""


class InputError(ValueError):
    """Bad data, priors or settings. The message names the cause; the command line exits with 2."""


class OutOfReach(InputError):
    """An exact answer would cost too much. The message says what is in reach."""
