"""Counts in messages. Apart from the readers, so that a command need not import those to start."""


def counted(number: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{number:,} {noun if number == 1 else plural}"
