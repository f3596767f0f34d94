"""From routes to link volumes and origin-destination matrices."""

__all__ = [
    "count_validation",
    "counting",
    "exports",
    "layers",
    "protection",
    "reporting",
    "study",
    "visits",
]
