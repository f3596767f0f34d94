"""The layers that jobs produce, and the places they are written to."""
