"""The simulator: a town, its radio network and the people who drive through it."""
