"""The one error that users are meant to read."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one plain line that names the cause.

    Examples
    --------
    >>> try:
    ...     edgewise.train([np.zeros((64, 64))], [[]])
    ... except edgewise.InputError as error:
    ...     print(error)
    nothing is traced yet: draw round at least one object
    """
