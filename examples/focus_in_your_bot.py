"""Focus, added to a bot that used to answer each message as it came. Run it: python examples/focus_in_your_bot.py"""

import asyncio

from heedful import Inbox, Message

ARRIVING = [
    Message("dev", "1", sender="7", text="The build is red."),
    Message("dev", "2", sender="7", text="Can you see why?", addressed=True),
    Message("ops", "1", sender="8", text="Is the disk full?", addressed=True),
    Message("dev", "3", sender="9", text="It was green at noon."),
]


async def answer(chat: str, messages: list[Message]) -> None:
    """Your bot's own code: call the model, and send what it says."""
    print(f"{chat}: {' / '.join(message.text for message in messages)}")


async def main() -> None:
    async with Inbox.open(None) as inbox:  # With a file's path, nothing is lost in a crash.
        for chat in "dev", "ops":
            await inbox.admit(chat, "team")
        for message in ARRIVING:
            await inbox.add(message)  # Your handler now does only this.
        for _ in range(2):  # Your bot would loop for ever.
            # The turn is settled if the block ends well. If it raises, the messages come back.
            async with await inbox.next_turn() as turn:
                await answer(turn.chat, turn.messages)
                await turn.pass_over()  # The reply went out by your own means, so no more is owed.


asyncio.run(main())
