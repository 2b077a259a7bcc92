"""A day of chat, run through the real engine on a virtual clock."""
