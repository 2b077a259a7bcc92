"""Who gets attention next. Pure: the time is passed in."""
