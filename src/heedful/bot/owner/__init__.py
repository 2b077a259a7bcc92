"""What owners ask of the bot, and what it asks of them."""
