"""The error that users see, and the exit codes."""

OK, FOUND, BAD_INPUT = 0, 1, 2


def to_answer(assignment: str) -> str:
    """The command that changes an answer. Copier would otherwise go to the template's last tag."""
    return f"copier update --vcs-ref=:current: --defaults -d {assignment}"


class Error(Exception):
    """What is wrong and what to do next. The command line prints it without a traceback."""

    def __init__(self, cause: str, remedy: str, code: int = BAD_INPUT) -> None:
        super().__init__(cause, remedy, code)
        self.cause = cause
        self.remedy = remedy
        self.code = code

    def __str__(self) -> str:
        return f"{self.cause}\n  {self.remedy}"
