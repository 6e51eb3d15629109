"""The exceptions that Slackwater raises on purpose. The command prints them and exits 2."""


class SlackwaterError(Exception):
    """Something that the user can put right; the message says what, where and why."""


class InputError(SlackwaterError, ValueError):
    """A file, option or request cannot be used."""

    @classmethod
    def at(cls, file: object, cause: str, line: int | None = None) -> "InputError":
        place = file if line is None else f"{file}, line {line}"
        return cls(f"{place}: {cause}")


class HomeError(SlackwaterError):
    """The home folder is damaged, busy, unwritable or from a newer release."""


class NotApplicable(SlackwaterError):
    """The trace lacks what a step needs. The message names the input that would fill it."""
