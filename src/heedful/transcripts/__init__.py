"""Finding and reading the logs of coding agents."""
