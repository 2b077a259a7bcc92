"""What every platform has in common: ids, messages, replies and their markup. Pure."""
