"""From routes to link volumes and origin-destination matrices."""
