"""The neural networks. They know tensors, and nothing of roads, files or jobs."""
