"""An agent that heedful does not run, as the mind of a circle."""
