"""Users' text, made fit for files that cannot hold every character."""


def printable(text: str) -> str:
    """Control characters and lone surrogates, which XML and DXF refuse, become spaces."""
    return "".join(character if character.isprintable() else " " for character in text)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
