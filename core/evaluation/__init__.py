"""Scoring routes against where the trips really went."""
