"""How a user's text goes into a tab-separated file."""

FORMULA_MARKS = "=+-@"


def text_cell(text: str) -> str:
    """Text that a spreadsheet would run gets a leading apostrophe; text that would break the row is quoted."""
    if text.startswith(tuple(FORMULA_MARKS)):
        text = "'" + text
    if any(character in text for character in '\t\n\r"'):
        text = '"' + text.replace('"', '""') + '"'
    return text
