class InputError(ValueError):
    """Data or settings that cannot give a right result.

    The message is plain text for the user, and names the file, the column, the rows and the remedy.
    """
