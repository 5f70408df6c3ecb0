"""The one exception that ordfuse raises on purpose."""


class OrdfuseError(ValueError):
    """Input that ordfuse cannot use, or a result that it cannot vouch for."""
