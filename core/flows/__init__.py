"""From routes to link volumes and origin-destination matrices."""

__all__ = [
    "count_validation",
    "counting",
    "dealing",
    "exports",
    "layers",
    "protection",
    "reporting",
    "study",
    "visits",
]
