class HeedfulError(Exception):
    """A fault that its reader can act on. The message is one line, and says how."""
