"""The bot's web server: the page that shows its attention, and the door for outside agents."""
