"""Telling road from rail and from walking."""

__all__ = ["choice", "layers", "learning", "likelihood", "rides", "road_trips"]
