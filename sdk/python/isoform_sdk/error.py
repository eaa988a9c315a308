"""What a call raises when it cannot do its job."""


class ProviderError(Exception):
    """A failure to show the user.

    `path` names the input at fault and `help` the likely fix. `indeterminate` says that a write
    may have had its effect, as is assumed after any other exception.
    """

    def __init__(
        self,
        message: str,
        *,
        path: str | None = None,
        help: str | None = None,
        indeterminate: bool = False,
    ) -> None:
        super().__init__(message)
        self.path = path
        self.help = help
        self.indeterminate = indeterminate
