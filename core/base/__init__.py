"""What every subject needs: errors, progress, arrays, kernels, geometry and the cache."""

__all__ = [
    "arrays",
    "buffers",
    "cache",
    "digests",
    "errors",
    "globe",
    "kernels",
    "limits",
    "memo",
    "notices",
    "options",
    "pieces",
    "plots",
    "progress",
    "projection",
    "shares",
    "threads",
]
