"""The running bot: the engine, and all that joins it to chats and models."""
