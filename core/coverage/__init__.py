"""Learning where each cell serves, from the records themselves and from a survey."""

__all__ = ["choice", "layers", "learning", "privacy"]
