"""The error and the warnings that every layer uses to speak to the user."""


class CrosstopicError(ValueError):
    """A mistake in the input or the settings. The message is one line that names the cause."""


class CrosstopicWarning(UserWarning):
    """The work went on, but the result may not be what the user expects."""


class InterruptedWarning(CrosstopicWarning):
    """Ctrl-C ended a run early. The fit holds the sweeps done so far."""


class UnknownWordsWarning(CrosstopicWarning):
    """Some unseen documents have no word that the fit knows."""
