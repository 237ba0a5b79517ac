"""The errors that users are meant to see."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it and the cause."""


class OptionError(InputError):
    """An InputError about one option, whose dotted key is `key`. It lets a caller say where the value came from."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key
