"""The road network: its sources, its directed links and the turns between them."""
