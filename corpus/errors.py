"""The error and the warning that every layer uses to speak to the user."""


class CrosstopicError(ValueError):
    """A mistake in the input or the settings. The message is one line that names the cause."""


class CrosstopicWarning(UserWarning):
    """The work went on, but the result may not be what the user expects."""
