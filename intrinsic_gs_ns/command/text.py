"""Text that is safe to show in a terminal."""

PROGRAM = "ns-segment-intrinsic"


def printable(text: object) -> str:
    """One line, with no control characters: names and paths come from files."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text))
