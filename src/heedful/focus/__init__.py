"""Every rule of attention: who is next, what a turn may see, who gets in and what it may cost. Pure."""
