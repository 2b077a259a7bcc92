"""One module for each agent's format. Each has `read`, which tells a `Log` what the rows say."""
